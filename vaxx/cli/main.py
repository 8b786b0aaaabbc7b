"""The `vaxx` command: arguments in, one call out. Each command imports only what it needs."""

import argparse
import gc
import io
import logging
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vaxx.exceptions import VaxxError


def program() -> int:
    """`main`, in a process that is ours alone, and so may have its garbage collector tuned.

    The libraries make over 100,000 lasting objects. By default, Python would search them for
    garbage many times while they load, and again on the way out.
    """
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake gets one message and exit status 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    options = _parser().parse_args(_escape_negative_values(arguments))
    if isinstance(
        sys.stdout, io.TextIOWrapper
    ):  # a file's name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # Being terminated should clean up as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _news_of_files(options):
            for line in options.command(options):
                print(line, flush=True)
    except (VaxxError, OSError) as error:
        print(f"vaxx: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print(
            "vaxx: out of memory. Use a smaller input file, or a machine with more memory. "
            "For vaxx predict, lower --workers or --chunk-size.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        print("vaxx: interrupted.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _escape_negative_values(arguments: Sequence[str]) -> list[str]:
    """Rewrite option values that start with a negative number, which argparse parses as options.

    >>> _escape_negative_values(["--labels", "-1=AGAINST", "-p", "classes", "-1,1"])
    ['--labels=-1=AGAINST', '-p', 'classes', ' -1,1']
    """
    escaped: list[str] = []
    for argument in arguments:
        is_negative = re.match(r"-\d", argument)
        if is_negative and escaped and re.fullmatch(r"--[\w-]+", escaped[-1]):
            escaped[-1] += f"={argument}"
        elif is_negative and escaped[-2:-1] == ["-p"]:  # two values, so "=" cannot be used
            escaped.append(f" {argument}")
        else:
            escaped.append(argument)
    return escaped


@contextmanager
def _news_of_files(options: argparse.Namespace) -> Iterator[None]:
    """Print how each file was read, once even if it is read twice."""
    stream = sys.stderr if options.command is _score else sys.stdout  # programs read its output
    log, handler = logging.getLogger("vaxx.io"), logging.StreamHandler(stream)
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        count = len(said)
        said.add(record.getMessage())
        return len(said) > count

    handler.addFilter(is_new)
    log.addHandler(handler)
    log.setLevel(logging.WARNING if getattr(options, "json", False) else logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def _run(options: argparse.Namespace) -> Iterator[str]:
    from vaxx.cli.run import run

    names = ("corpus", "profile", "language", "labels", "columns", "classes", "topic", "where")
    given = {name: value for name in (*names, "encoding") if (value := getattr(options, name))}
    parameters = dict(options.parameters) | given
    return run(parameters, options.only, options.out, options.refresh_notebooks, options.overwrite)


def _fetch(options: argparse.Namespace) -> Iterator[str]:
    from vaxx.data.fetch import fetch

    return fetch(options.name, options.overwrite)


def _reading(options: argparse.Namespace) -> Any:
    from vaxx.io.options import Reading

    return Reading.of(
        options.labels, options.columns, options.classes, options.where, options.encoding
    )


def _study(options: argparse.Namespace) -> Any:
    from vaxx.cli.study import Study

    files = options.posts, options.train, options.edges
    return Study(*files, _reading(options), options.topic, options.encoder, options.hint)


def _get_output(options: argparse.Namespace, command: str) -> Any:
    from vaxx.io.outputs import OutputFile

    return OutputFile(options.out, command, options.overwrite)


def _predict(options: argparse.Namespace) -> Iterator[str]:
    from vaxx.cli.cluster import connect_to_cluster
    from vaxx.cli.predict import write_predictions

    study, output = _study(options), _get_output(options, "predict")
    with connect_to_cluster(options.scheduler) as client:
        yield from write_predictions(study, output, options.workers, options.chunk_size, client)


def _sample(options: argparse.Namespace) -> Iterator[str]:
    from vaxx.cli.sample import write_sheet

    output = _get_output(options, "sample")
    return write_sheet(_study(options), options.kind, options.size, options.seed, output)


def _shares(options: argparse.Namespace) -> Iterator[str]:
    from vaxx.cli.shares import write_shares

    left_out = options.leave_out.split(",") if options.leave_out else []
    output = _get_output(options, "shares")
    return write_shares(
        _study(options), options.random, options.every, options.by, left_out, output
    )


def _score(options: argparse.Namespace) -> Iterator[str]:
    from vaxx.cli.score import score_files

    return score_files(options.predictions, options.gold, _reading(options), options.json)


class _Joined(argparse.Action):
    """A repeated option adds to its list, where argparse would keep only the last."""

    def __call__(self, _: Any, options: Any, value: Any, option: Any = None) -> None:
        setattr(options, self.dest, ",".join(filter(None, [getattr(options, self.dest), value])))


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _parse_seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a non-negative integer")
    return int(text)


def _add_study_options(command: argparse.ArgumentParser, labels_needed: bool) -> None:
    command.add_argument("posts", type=Path, metavar="POSTS", help="a file of all your posts")
    command.add_argument(
        "--train",
        type=Path,
        action="append",
        default=[],
        required=labels_needed,
        metavar="FILE",
        help="labelled tweets, or a corpus folder; may be repeated",
    )
    command.add_argument(
        "--edges",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="may be repeated; files of one NAME are one relation",
    )
    command.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=".csv .tsv .jsonl .parquet or .xlsx"
    )
    command.add_argument(
        "--topic",
        nargs="?",
        const=True,
        metavar="TEXT",
        help="what the stance is toward; with no TEXT, the Target column says it. Adds two "
        "pretrained models (2.5 GB), which help most when labels are few",
    )
    command.add_argument("--encoder", metavar="NAME", help="add a Hugging Face encoder")
    command.add_argument("--hint", metavar="COLUMN", help="another model's labels, as evidence")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "vaxx", description="Stance detection from words and networks."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run the notebooks on a corpus and write a report")
    run.add_argument(
        "corpus", help="demo, vaxxstance, cic-es, semeval, covid-pol, a folder or a file"
    )
    run.add_argument("--profile", help="quick (the default for demo), standard or paper")
    run.add_argument("--only", action="append", default=[], metavar="NN", help="as in 02 or 02,04")
    run.add_argument("--language", metavar="L", help="one language, as in eu")
    run.add_argument("--topic", metavar="TEXT", help="what the stance is toward, as in vaccines")
    run.add_argument("--out", type=Path, metavar="DIR", help="default: reports/CORPUS/PROFILE")
    run.add_argument(
        "-p",
        dest="parameters",
        action="append",
        nargs=2,
        type=str.lstrip,  # removes the space that _escape_negative_values adds
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook parameter",
    )
    run.add_argument(
        "--refresh-notebooks", action="store_true", help="also save the outputs in notebooks/"
    )

    fetch = commands.add_parser("fetch", help="download the public data")
    fetch.add_argument(
        "name", nargs="?", help="vaxxstance, cic-es, semeval, covid-pol, lexicons or official-runs"
    )

    predict = commands.add_parser("predict", help="label a file of tweets")
    _add_study_options(predict, labels_needed=True)
    predict.add_argument("--workers", type=_positive, metavar="N", help="default: one per core")
    predict.add_argument(
        "--chunk-size", type=_positive, default=10_000, metavar="N", help="tweets per task"
    )
    predict.add_argument("--scheduler", metavar="ADDRESS", help="read the tweets on a Dask cluster")

    sample = commands.add_parser("sample", help="write a sheet of posts to label")
    _add_study_options(sample, labels_needed=False)
    sample.add_argument(
        "--kind",
        choices=["random", "informative", "suspect"],
        default="random",
        help="for shares (the default), for training, or for finding mistakes",
    )
    sample.add_argument("--size", type=_positive, required=True, metavar="N")
    sample.add_argument("--seed", type=_parse_seed, default=0, metavar="N", help="for another draw")

    shares = commands.add_parser("shares", help="estimate and chart each label's share over time")
    _add_study_options(shares, labels_needed=True)
    shares.add_argument("--random", action="store_true", help="every label is a random draw")
    shares.add_argument("--every", choices=["week", "month", "quarter", "year"])
    shares.add_argument("--by", metavar="COLUMN", help="one series for each value of this column")
    shares.add_argument(
        "--leave-out", action=_Joined, metavar="LABEL,...", help="labels that count in no share"
    )

    score = commands.add_parser("score", help="compare predictions with gold, or two coders")
    score.add_argument("predictions", type=Path)
    score.add_argument("gold", type=Path)
    score.add_argument("--json", action="store_true", help="print one JSON object")

    for each in (run, predict, sample, shares, score):
        for option, form, example in [
            ("--classes", "A,B,...", "your own labels, as in pro,anti,unsure"),
            ("--labels", "THEIRS=OURS,...", "as in pro=FAVOR,anti=AGAINST; NA= means unlabelled"),
            ("--columns", "OURS=THEIRS,...", "as in text=body"),
            ("--where", "CONDITION", "as in lang=es or 'likes>=10'; also !=, <, <= and >"),
        ]:
            each.add_argument(option, action=_Joined, metavar=form, help=example)
        each.add_argument("--encoding", metavar="NAME", help="as in cp1252; default: detected")
    for each in (run, fetch, predict, sample, shares):
        each.add_argument(
            "--overwrite", action="store_true", help="replace existing files, except inputs"
        )
    for command in (_run, _fetch, _predict, _sample, _shares, _score):
        commands.choices[command.__name__.lstrip("_")].set_defaults(command=command)
    return parser
