"""The choice of a device, among pretended cards."""

import pytest

from memory.embedding import devices
from memory.embedding.devices import GIB, DeviceError, choose_device, parameter_count
from memory.embedding.model_files import ModelUnavailableError

OLD = None  # in place of a card's free GiB


@pytest.fixture
def choose(monkeypatch, caplog):
    caplog.set_level("INFO", "memory")

    def choose(cards, setting=""):
        """For a model that needs 6 GiB."""
        free = {f"cuda:{index}": gib for index, gib in enumerate(cards)}

        def try_out(gpu, _):
            if free[gpu] is OLD:
                raise RuntimeError("CUDA error: no kernel image is available\nAdvice on debugging")

        monkeypatch.setenv("GOPZOOM_DEVICE", setting)
        monkeypatch.setattr(devices, "_gpus", lambda: list(free))
        monkeypatch.setattr(devices, "_free_bytes", lambda gpu: (free[gpu] or 11) * GIB)
        monkeypatch.setattr(devices, "_try_out", try_out)
        return choose_device("M", 6 * GIB)

    return choose


@pytest.mark.parametrize(
    ("cards", "setting", "device", "logged"),
    [
        ([], "", "cpu", "INFO M runs on cpu."),
        ([24, 80], "", "cuda:0", "INFO M runs on cuda:0."),
        ([2], "", "cpu", "WARNING M runs on the CPU: cuda:0 has 2.0 GiB free, and 6.0 are needed."),
        ([OLD], "auto", "cpu", "WARNING M runs on the CPU: cuda:0 cannot be used (CUDA error: no kernel"),
        ([OLD, 2, 8], "", "cuda:2", "INFO M runs on cuda:2; cuda:0 cannot be used"),
        ([24], "CPU", "cpu", "INFO M runs on cpu."),
        ([OLD, 2], "cuda", "cuda:1", "INFO M runs on cuda:1"),
        ([24, 2], "cuda:1", "cuda:1", "INFO M runs on cuda:1."),
    ],
)
def test_a_model_goes_where_it_can_work_and_the_log_says_why(choose, caplog, cards, setting, device, logged):
    assert choose(cards, setting) == device
    (record,) = caplog.records
    assert f"{record.levelname} {record.message}".startswith(logged) and "\n" not in record.message


@pytest.mark.parametrize(
    ("cards", "setting", "cause"),
    [
        ([], "cuda", "torch finds no GPU"),
        ([24], "cuda:1", "torch finds cuda:0"),
        ([24], "mps", "torch finds cuda:0"),
        ([OLD, 24], "cuda:0", "no kernel image"),
        ([24], "gpu", "Give auto, cpu"),
    ],
)
def test_a_setting_that_cannot_be_met_is_an_error(choose, cards, setting, cause):
    with pytest.raises(DeviceError, match=f"^GOPZOOM_DEVICE is .*{cause}"):
        choose(cards, setting)


def test_damaged_weights_are_named(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelUnavailableError, match=r"model\.safetensors is damaged"):
        parameter_count(tmp_path)
