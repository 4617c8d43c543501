"""OpenTelemetry's spans and Lightning's actions against kernels that time themselves."""

import sys
from pathlib import Path

import busytime
import pytest

sys.path.append(str(Path(__file__).parents[1]))


@pytest.mark.parametrize("server", ["with_asyncio", "with_a_thread_each", "with_a_small_pool"])
def test_each_of_64_concurrent_requests_has_its_own_time(server, kernels):
    pytest.importorskip("opentelemetry.sdk")
    import spans

    kernels.spin_for(0, 1000)  # loads the kernel
    before = [kernels.spun_for(owner) for owner in range(spans.REQUESTS)]
    with spans.Tracing() as tracing:
        spans.SERVERS[server](tracing.tracer, lambda n: kernels.spin_for(n, 200_000 + 20_000 * n))
        requests = [span.attributes for span in tracing.finished() if span.name == "request"]
    assert len(requests) == spans.REQUESTS
    errors = []
    for request in requests:
        truth = kernels.spun_for(request["owner"]) - before[request["owner"]]
        assert request.get("busytime.operations") == 3, request
        errors.append(abs(request["busytime.busy_ns"] / truth - 1))
    print(f"{server}: the worst span is off by {max(errors):.2%}")
    assert max(errors) < 0.01


def test_lightnings_backward_pass_counts_for_its_action(kernels, tmp_path):
    lightning = pytest.importorskip("lightning")
    import torch
    from busytime.lightning import Profiler

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(2, 1)

        def training_step(self, batch):
            kernels.spin(2_000_000)
            result = self.layer(batch)
            result.register_hook(lambda gradient: (kernels.spin(4_000_000), gradient)[1])
            return result.sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters())

    busytime.reset()
    trainer = lightning.Trainer(
        profiler=Profiler(), devices=1, max_epochs=1, default_root_dir=tmp_path
    )
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(10, 2)))
    report = busytime.collect()
    assert report.complete, report.reason
    rows = {row.path[-1].rpartition(".")[2]: row for row in report.scopes}
    assert rows["training_step"].busy == pytest.approx(0.02, rel=0.02)
    assert rows["backward"].busy == pytest.approx(0.04, rel=0.02)
