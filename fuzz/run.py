"""Fuzzes the parsers with atheris, one target after another. Exits 1 if it finds a fault.

A target's corpus and the inputs that broke it are kept under --folder. The next run tries those
inputs first, and deletes each that no longer fails.
"""

import argparse
import multiprocessing
import os
import sys
import traceback
from hashlib import sha256
from pathlib import Path
from random import Random

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path[:1] = [str(REPOSITORY), str(REPOSITORY / "tests" / "helpers")]

SECONDS_EACH = 20  # for one input
MEGABYTES = 1_500
RAW_SHARE = 0.15  # of the changes, which are libFuzzer's own


def main() -> int:
    from fuzz.targets import TARGETS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=60, help="for each target (default: 60)")
    parser.add_argument("--folder", type=Path, default=REPOSITORY / ".fuzz")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target `{min(unknown)}`; choose from {', '.join(TARGETS)}")
    failed = False
    for name in arguments.targets or TARGETS:
        folder = arguments.folder.resolve() / name
        # libFuzzer ends its process, and atheris can only watch modules that are not yet imported.
        child = multiprocessing.get_context("spawn").Process(
            target=fuzz, args=(name, folder, arguments.seconds)
        )
        child.start()
        child.join()
        faults = sorted(folder.glob("faults/*"))
        print(f"{name}: status {child.exitcode}, faults: {len(faults)}", *faults, sep="\n  ")
        failed |= bool(faults or child.exitcode)
    return int(failed)


def fuzz(name: str, folder: Path, seconds: int) -> None:
    import atheris

    corpus, faults, home = (folder / part for part in ("corpus", "faults", "home"))
    for made in (corpus, faults, home / ".git"):
        made.mkdir(parents=True, exist_ok=True)
    os.chdir(home)
    os.environ.clear()
    os.environ["HOME"] = str(home)

    with atheris.instrument_imports(include=["stepcheck"]):
        from fuzz.targets import TARGETS

        target = TARGETS[name]
        seeds = list(dict.fromkeys(target.seeds()))

        def check(data: bytes) -> None:
            try:
                target.check(data)
            except Exception as error:
                keep(error, data, faults)

        def mutate(data: bytes, longest: int, seed: int) -> bytes:
            random = Random(seed)
            if random.random() < RAW_SHARE:
                return atheris.Mutate(data, longest)
            for _ in range(random.choice((1, 1, 3, 6))):  # a change costs less than a check
                data = target.mutate(data, random.choice(seeds), random)[:longest]
            return data

        for earlier in list(faults.iterdir()):
            earlier.replace(corpus / earlier.name)
        for seed in seeds:
            (corpus / sha256(seed).hexdigest()).write_bytes(seed)
        for seed in seeds[:: len(seeds) // 60 + 1]:  # so that no import counts against an input
            check(seed)
        flags = {
            "max_total_time": seconds,
            "timeout": SECONDS_EACH,
            "rss_limit_mb": MEGABYTES,
            "max_len": target.longest,
            "artifact_prefix": f"{faults}/",
            "verbosity": 0,
            "print_final_stats": 1,
        }
        words = [name, str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())]
        atheris.Setup(words, check, custom_mutator=mutate)
        atheris.Fuzz()


def keep(error: Exception, data: bytes, faults: Path) -> None:
    """The shortest input for each place that raises, so that one fault does not hide the next."""
    frames = traceback.extract_tb(error.__traceback__)
    last = [frame for frame in frames if Path(frame.filename).is_relative_to(REPOSITORY)][-1]
    path = faults / f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
    if not path.exists():
        traceback.print_exception(error, limit=-6, chain=False)
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)


if __name__ == "__main__":
    sys.exit(main())
