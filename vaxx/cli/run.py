"""`vaxx run`: from a corpus to a report."""

import json
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import nbformat

from vaxx.cli import record as records
from vaxx.cli.kernels import execute_all
from vaxx.cli.notebooks import (
    committed_corpus,
    find_notebooks,
    needs_models,
    refresh,
    typed_parameters,
    without,
)
from vaxx.cli.pages import index_page, notebook_page
from vaxx.course.profiles import get_profile
from vaxx.data.corpus import Corpus
from vaxx.data.loading import load_corpora
from vaxx.data.manifest import checksum, public_corpus
from vaxx.exceptions import VaxxError
from vaxx.io.drafts import check_replaceable, draft_folder, move_all
from vaxx.labels import score_name
from vaxx.traits.emotion import lexicon_files, read_lexicon

READ_WITH_TEXT_MODELS = ("02_", "04_", "05_", "06_", "07_")


def run(
    parameters: Mapping[str, str],
    only: Sequence[str] = (),
    out: Path | None = None,
    refresh_notebooks: bool = False,
    overwrite: bool = False,
) -> Iterator[str]:
    """Run the notebooks and yield news of each. The report changes only once all have succeeded.

    With `overwrite`, edited files in the report are replaced instead of renamed; inputs never are.
    """
    profile = get_profile(parameters.get("profile"), parameters["corpus"])
    notebooks, left_out = _choose(only, profile.name)
    settings = typed_parameters(notebooks, {**parameters, "profile": profile.name})
    # Reading everything now turns a bad file into one message, before any notebook starts.
    keys = ("language", "target", "labels", "columns", "classes", "topic", "where", "encoding")
    options = {key: parameters.get(key) for key in keys}
    corpora = list(load_corpora(parameters["corpus"], **options).values())
    files = [path for corpus in corpora for path in corpus.files]
    for corpus in corpora:
        yield f"{corpus.title}: {len(corpus.train):,} training tweets, {corpus.context}"
        yield from (f"  {note}" for note in corpus.notes)
        if any(path.name.startswith("05") for path in notebooks):
            for path in lexicon_files(corpus, parameters.get("lexicon")):
                read_lexicon(path)
                files.append(path)
    report = (out or Path("reports", corpora[0].name, profile.name)).resolve()
    if report.exists() and not report.is_dir():
        raise VaxxError(f"{report}: --out must name a folder, and this is a file.")
    record = records.read_record(report, overwrite)
    common = {
        "seeds": list(range(profile.seeds)),
        "data": dict(zip(_short_names(files), map(checksum, files), strict=True)),
    } | records.environment()
    if only and record.get("corpus", corpora[0].name) != corpora[0].name:
        raise VaxxError(f"{report}: it holds a report on another corpus. Choose another --out.")

    # A reading describes the committed run, so it would be false of any other.
    as_given = set(parameters) <= {"corpus", "profile"} and profile.name == "standard"
    as_given = as_given and all(public_corpus(list(corpus.files)) for corpus in corpora)
    names = [path.stem for path in notebooks]
    chapters, executed = {*record["notebooks"], *names}, {}
    check_replaceable(records.get_recorded_files(report, record, names))
    report.parent.mkdir(parents=True, exist_ok=True)
    with (
        draft_folder(report if report.exists() else report.parent) as folder,
        closing(_executed(settings, profile.name, folder)) as finished,
    ):
        draft = folder / "report"
        for path, notebook, seconds in finished:
            executed[path], own = notebook, folder / path.stem
            as_committed = as_given and parameters["corpus"] == committed_corpus(path)
            shown = notebook if as_committed else without("reading", notebook)
            own.mkdir(exist_ok=True)
            nbformat.write(shown, own / path.name)
            page = notebook_page(shown, path.stem, chapters)
            (own / f"{path.stem}.html").write_text(page, "utf-8")
            written = sorted(p for p in own.rglob("*") if p.is_file())
            record["notebooks"][path.stem] = {
                "parameters": settings[path],
                "finished": datetime.now(UTC).isoformat(timespec="seconds"),
                "seconds": round(seconds, 1),
                **common,
                "files": {
                    p.relative_to(own).as_posix(): records.compute_checksum(p) for p in written
                },
            }
            for output_path in written:  # several notebooks may write the same file
                (draft / output_path.relative_to(own)).unlink(missing_ok=True)
            move_all((p, draft / p.relative_to(own)) for p in written)
            yield f"{path.stem}: done in {seconds:.0f} s"
        record |= {
            "corpus": corpora[0].name,
            "notebooks": dict(sorted(record["notebooks"].items())),
        }
        news = left_out + [
            n
            for path in sorted(draft.glob("*_notes.txt"))
            for n in path.read_text("utf-8").splitlines()
        ]
        title = f"{corpora[0].name}{' (synthetic)' * corpora[0].synthetic}, {profile.name} profile"
        page = index_page(title, _notes(corpora) + news, record["notebooks"], [draft, report])
        (draft / "index.html").write_text(page, "utf-8")
        record["files"] = {"index.html": records.compute_checksum(draft / "index.html")}
        (draft / "run.json").write_text(json.dumps(record, indent=1) + "\n")
        yield from records.publish(draft, report, names, files, overwrite)
    for path, notebook in executed.items() if refresh_notebooks else ():
        refresh(path, notebook)
    yield from news
    yield f"The report is at {report / 'index.html'}"


def _executed(
    settings: Mapping[Path, dict[str, Any]], profile: str, folder: Path
) -> Generator[tuple[Path, Any, float]]:
    """Run the notebooks, each saving into a folder of its own under `folder`.

    The first that uses pretrained text models fills the cache for the rest, so it runs alone, with
    every core. The slow ones start next. Under `paper` any may fine-tune, so each runs alone.
    """
    jobs = {path: given | {"out": str(folder / path.stem)} for path, given in settings.items()}
    users = [path for path in jobs if path.name[:3] in READ_WITH_TEXT_MODELS]
    alone = users[: {"quick": 0, "standard": 1}.get(profile)]
    rest = sorted(set(jobs) - set(alone), key=lambda p: (not needs_models(p), p not in users, p))
    for paths in [*zip(alone), rest]:
        yield from execute_all({path: jobs[path] for path in paths})


def _choose(only: Sequence[str], profile: str) -> tuple[list[Path], list[str]]:
    """The notebooks to run, and a sentence on any that are left out: `quick` never downloads."""
    notebooks = find_notebooks(only)
    if profile != "quick" or not (large := list(filter(needs_models, notebooks))):
        return notebooks, []
    numbers = ",".join(path.name.partition("_")[0] for path in large)
    remedy = f"Run them with --profile standard --only {numbers}."
    if only:
        raise VaxxError(f"The quick profile never downloads, and these need models. {remedy}")
    news = f"Left out, since they download models: {', '.join(p.stem for p in large)}. {remedy}"
    return [path for path in notebooks if path not in large], [news]


def _notes(corpora: list[Corpus]) -> list[str]:
    """How to read the index's scores."""
    scores = (
        f"The score is {score_name(corpora[0].classes)}, from 0 to 100, with its 95% interval in "
        "brackets. Held-out scores come from cross-validation: each training post is answered by "
        "a model that saw neither it nor any post known to be by its author. Test scores, if any, "
        "play no part in choosing."
    )
    graphs = "; ".join(f"{corpus.title}: {corpus.graph_note}" for corpus in corpora)
    return [scores, f"The graph behind the papers' closeness is, for {graphs}."]


def _short_names(files: Sequence[Path]) -> list[str]:
    """Each file's name, with its folder's where two would otherwise be the same."""
    names = Counter(path.name for path in set(files))
    return [f"{path.parent.name}/" * (names[path.name] > 1) + path.name for path in files]
