from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from generation.terminal import progress_bar, read_shard
from metrics.measures.computing import Order, compute
from metrics.measures.crews import Crew
from metrics.vision.base import PRECISIONS
from metrics.vision.describers import DEFAULT_DESCRIBER, questions_for
from metrics.vision.detectors import DEFAULT_DETECTOR
from metrics.vision.encoders import DEFAULT_ENCODER
from studies.commands import StudyCommand
from studies.errors import UserError
from studies.models import Study
from studies.progress import Progress


class Command(StudyCommand):
    help = "Compute the automated measures. What is already stored is not computed again, so a run can be resumed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add(
            "--encoder",
            action="append",
            metavar="NAME",
            help="an open_clip ARCHITECTURE:TAG or ARCHITECTURE:FILE, or a transformers hub id or folder; "
            f"can be repeated (default: {DEFAULT_ENCODER})",
        )
        add("--device", default="auto", help="auto, cpu, cuda, cuda:N or mps")
        add("--shard", default="0/1", metavar="I/N", help="do only part I of N, from 0 or from 1")
        add("--crops", action="store_true", help="also measure the largest person in each image")
        add("--detector", metavar="NAME", help=f"finds the people, and implies --crops (default: {DEFAULT_DETECTOR})")
        add("--captions", action="store_true", help="caption each image or crop")
        add("--demographics", action="store_true", help="ask for the perceived age, gender and race")
        add("--describer", metavar="NAME", help=f"the vision-language model for both (default: {DEFAULT_DESCRIBER})")
        add("--clusters", type=int, metavar="K", help="default: 10, or as in the last run")
        add("--precision", choices=PRECISIONS, help="default: as stored; at first, half on CUDA and else float32")
        add("--batch-size", type=int, metavar="N", help="it is halved whenever memory runs out")
        add("--rescore", action="store_true", help="open no image; make new scores from every encoder's stored vectors")

    def run(self, study: Study, **options: Any) -> None:
        order, shard = _order(options), read_shard(options["shard"])
        with _progress_bars() as show:
            summary = compute(study, None, order, Crew(shard, show))
        self.print_summary(summary, dry_run=False)


def _order(options: dict[str, Any]) -> Order:
    questions = questions_for(captions=options["captions"], demographics=options["demographics"])
    detector = options["detector"] or (DEFAULT_DETECTOR if options["crops"] else "")
    if options["describer"] and not questions:
        raise UserError("Say what the describer is for: add --captions, --demographics or both.")
    if options["rescore"] and (options["encoder"] or detector or questions):
        raise UserError("--rescore opens no image, so it takes no --encoder, --crops, --captions or --demographics.")
    encoders = [] if options["rescore"] else options["encoder"] or [DEFAULT_ENCODER]
    settings = {name: options[name] for name in ("device", "precision", "batch_size", "clusters")}
    return Order(encoders, detector, options["describer"] or DEFAULT_DESCRIBER, questions, **settings)


@contextmanager
def _progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A new bar for each step."""
    bars: dict[str, Progress] = {}
    with ExitStack() as stack:

        def show(step: str, done: int, total: int) -> None:
            if step not in bars:
                stack.close()
                bars.clear()
                bars[step] = stack.enter_context(progress_bar(step))
            bars[step](done, total)

        yield show
