"""Lightning trains on the CPU, and its module launches on the fake GPU."""

import pickle

import busytime
import pytest

lightning = pytest.importorskip("lightning")
import busytime.lightning
import torch

pytestmark = pytest.mark.filterwarnings("ignore")


def fit(gpu, profiler, fails=False):
    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(2, 1)
            self.layer.weight.register_hook(lambda gradient: (gpu.kernel(2000), gradient)[1])

        def training_step(self, batch):
            gpu.kernel(1000)
            if fails:
                raise ArithmeticError
            return self.layer(batch).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters())

    trainer = lightning.Trainer(profiler=profiler, accelerator="cpu", max_epochs=2, **QUIET)
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(5, 2)))


QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}


def test_lightnings_actions_are_scopes_and_the_summary_is_the_report(gpu, tmp_path):
    earlier = busytime.collect().warnings  # they outlast a reset, and so the tests before
    fit(gpu, pickle.loads(pickle.dumps(busytime.lightning.Profiler(tmp_path, "times"))))
    report = busytime.collect()
    assert (report.complete, report.warnings) == (True, earlier)
    rows = {row.path[-1].rpartition(".")[2]: row.json for row in report.scopes}
    for action, length in {"training_step": 1000, "backward": 2000}.items():
        assert (rows[action]["calls"], rows[action]["busy_ns"]) == (10, 10 * length)
        assert rows[action]["path"][:2] == ["run_training_epoch", "run_training_batch"]
    assert not any(row["open_calls"] for row in rows.values())
    assert "run_training_batch" in (tmp_path / "fit-times.txt").read_text()


def test_an_exception_leaves_no_action_open(gpu):
    profiler = busytime.lightning.Profiler()
    with pytest.raises(ArithmeticError):
        fit(gpu, profiler, fails=True)
    gpu.kernel(4000)
    assert busytime.collect().find("(unscoped)").json["busy_ns"] == 4000
