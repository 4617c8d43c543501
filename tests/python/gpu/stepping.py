"""Programs without scopes, which know nothing of busytime: stepping.py NAME.

Each prints how many steps it has made.
"""

import sys


def resnet():
    """Two epochs with a loader, cuDNN's search, logging and a validation after each."""
    import torch
    import torchvision

    torch.backends.cudnn.benchmark = True
    model = torchvision.models.resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    data = torch.utils.data.TensorDataset(torch.randn(160, 3, 64, 64), torch.randint(9, (160,)))
    loader = torch.utils.data.DataLoader(data, batch_size=16, shuffle=True)
    for _ in range(2):
        model.train()
        for index, (images, labels) in enumerate(loader):
            loss = torch.nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if index % 4 == 0:
                loss.item()
        model.eval()
        with torch.no_grad():
            for start in (0, 16, 32):
                model(data.tensors[0][start : start + 16].cuda()).argmax(1).cpu()
    return 20


def _llama():
    import torch
    import transformers

    shape = transformers.LlamaConfig(
        vocab_size=8000,
        hidden_size=512,
        intermediate_size=1024,
        num_hidden_layers=6,
        num_attention_heads=8,
    )
    return transformers.LlamaForCausalLM(shape).to("cuda", torch.bfloat16)


def generate():
    import torch

    model = _llama().eval()
    for length in (40, 40, 200, 17):
        prompt = torch.randint(3, 8000, (1, length), device="cuda")
        model.generate(prompt, min_new_tokens=16, max_new_tokens=16, do_sample=False)
    return 64


def varying_lengths():
    import torch

    model = _llama()
    optimizer = torch.optim.AdamW(model.parameters())
    for step in range(20):
        tokens = torch.randint(8000, (4, 16 + step * 37 % 300), device="cuda")
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.synchronize()
    return 20


def inference():
    """Nothing but its embedding and its head tells a step from a layer."""
    import torch
    from torch import nn

    layers = [nn.TransformerEncoderLayer(256, 4, 512, batch_first=True) for _ in range(12)]
    model = nn.Sequential(nn.Embedding(1000, 256), *layers, nn.Linear(256, 1000)).cuda().eval()
    tokens = torch.randint(1000, (8, 128), device="cuda")
    with torch.no_grad():
        for _ in range(25):
            model(tokens).argmax(-1).cpu()
    return 25


def graph_per_token():
    import torch
    from torch import nn

    model = nn.Sequential(*(nn.Linear(1024, 1024) for _ in range(16))).cuda().requires_grad_(False)
    state = torch.randn(1, 1024, device="cuda")
    model(state)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = model(state)
    for _ in range(3):
        state.copy_(model(torch.randn(64, 1024, device="cuda"))[-1:])
        for _ in range(30):
            graph.replay()
            state.copy_(logits)
            logits.argmax().item()
    return 90


def lightning():
    import lightning as pl
    import torch
    from torch import nn

    class Classifier(pl.LightningModule):
        def __init__(self):
            super().__init__()
            blocks = [part for _ in range(6) for part in (nn.Linear(256, 256), nn.ReLU())]
            self.layers = nn.Sequential(*blocks)

        def loss_of(self, batch, name):
            loss = nn.functional.cross_entropy(self.layers(batch[0]), batch[1])
            self.log(name, loss, prog_bar=True)
            return loss

        def training_step(self, batch, _):
            return self.loss_of(batch, "loss")

        def validation_step(self, batch, _):
            return self.loss_of(batch, "validation")

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    def loader(rows):
        data = torch.utils.data.TensorDataset(torch.randn(rows, 256), torch.randint(9, (rows,)))
        return torch.utils.data.DataLoader(data, batch_size=64)

    trainer = pl.Trainer(max_epochs=5, devices=1, logger=False, enable_checkpointing=False)
    trainer.fit(Classifier(), loader(64 * 12), loader(64 * 4))
    return 60


def jax_training():
    import jax
    import jax.numpy as jnp

    def loss_of(weights, batch):
        for weight in weights:
            batch = jnp.tanh(batch @ weight)
        return jnp.mean(batch**2)

    @jax.jit
    def step(weights, batch):
        loss, gradients = jax.value_and_grad(loss_of)(weights, batch)
        return [w - 0.01 * g for w, g in zip(weights, gradients)], loss

    weights = [jnp.full((1024, 1024), 0.001) for _ in range(4)]
    batch = jnp.ones((1024, 1024))
    for index in range(200):
        weights, loss = step(weights, batch)
        if index % 10 == 0:
            float(loss)
    jax.block_until_ready(weights)
    return 200


def jacobi():
    import cupy

    grid = cupy.zeros((1024, 1024))
    grid[0] = 1
    for index in range(300):
        inner = 0.25 * (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:])
        if index % 20 == 0:
            float(abs(inner - grid[1:-1, 1:-1]).max())
        grid[1:-1, 1:-1] = inner
    grid.get()
    return 300


def conjugate_gradients():
    import torch

    matrix = torch.diag(torch.linspace(1, 1e4, 2048, device="cuda"))
    residual = torch.ones(2048, device="cuda")
    solution, direction, size = torch.zeros_like(residual), residual.clone(), residual @ residual
    for _ in range(150):
        product = matrix @ direction
        length = size / (direction @ product)
        solution += length * direction
        residual -= length * product
        size, before = residual @ residual, size
        size.item()
        direction = residual + size / before * direction
    torch.cuda.synchronize()
    return 150


def no_loop():
    import torch

    values = torch.randn(512, 512, device="cuda")
    values = (values @ values).softmax(0).sort().values.cumsum(1)
    torch.fft.fft(values).abs().topk(5).values.mean().item()
    return 0


if __name__ == "__main__":
    print("\nsteps", globals()[sys.argv[1]]())
