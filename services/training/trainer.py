"""The training loop that both tasks share, on transformers' `Trainer`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainerState, TrainingArguments

from services.training.batch import Batch, Example
from services.training.dataset import Progress
from services.training.in_process_server import InProcessServer
from services.training.model import TrainableModel

Draw = Callable[[np.random.Generator], Sequence[Example]]
CHECKPOINT_STEPS = 10
# The fewest tokens in a step, and the thinning of frames. A CPU learns more from many small, cheap steps.
_ON_CPU, _ON_GPU = (160, 4), (2048, 1)


class _Reporter(TrainerCallback):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_log(self, args: Any, state: TrainerState, control: Any, **event: Any) -> None:
        if (loss := event["logs"].get("loss")) is not None:
            step, steps = state.global_step, state.max_steps
            self._progress(f"step {step} of {steps}, loss {loss:.3f}", step / steps)


def fit(
    trainable: TrainableModel,
    server: InProcessServer,
    draw: Draw,
    steps: int,
    seed: int,
    work: Path,
    progress: Progress,
) -> TrainerState:
    """Train up to `steps`, from the last checkpoint in `work`. A batch depends on its step alone."""
    tokens, thinning = _ON_CPU if trainable.runs_on == "cpu" else _ON_GPU

    def prepare(step: list[int]) -> dict[str, Batch]:
        rng = np.random.default_rng([seed, *step])
        batch, size = server.batch(rng, thinning), -1
        while size < (size := batch.size) < tokens:  # a small dataset may never fill a step
            for example in draw(rng):
                batch.add(example)
        return {"batch": batch}

    arguments = TrainingArguments(
        output_dir=str(work),
        max_steps=steps,
        per_device_train_batch_size=1,
        train_sampling_strategy="sequential",
        lr_scheduler_type="warmup_stable_decay",
        lr_scheduler_kwargs={"num_decay_steps": max(1, steps // 3), "decay_type": "linear"},
        warmup_steps=steps // 20,
        logging_steps=CHECKPOINT_STEPS,
        logging_first_step=True,
        save_steps=CHECKPOINT_STEPS,
        save_total_limit=2,
        seed=seed,
        use_cpu=True,  # for its own sums: the model stays on its device, and is never shared out among cards
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        disable_tqdm=True,
        report_to="none",
    )
    trainer = Trainer(
        trainable,
        arguments,
        prepare,
        range(steps),
        callbacks=[_Reporter(progress)],
        optimizers=(trainable.optimizer(), None),
    )
    trainer.remove_callback(PrinterCallback)
    done = steps_done(work)
    trainer.train(resume_from_checkpoint=str(work / f"checkpoint-{done}") if done else None)
    return trainer.state


def steps_done(work: Path) -> int:
    """A checkpoint's state is written last, so one that a kill cut short has none that parses."""
    done = [0]
    for file in work.glob("checkpoint-*/trainer_state.json"):
        with suppress(ValueError):
            done.append(TrainerState.load_from_json(str(file)).global_step)
    return max(done)
