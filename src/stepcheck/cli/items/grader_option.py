"""Who grades, as `clarify`, `answer` and `grade` choose it."""

import argparse
from pathlib import Path
from typing import Literal

from stepcheck.cli.terminal import complain
from stepcheck.items.graders.pipeline import Pipeline, pipeline


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--grader",
        choices=("rules", "model"),
        help="rules need no model, and grade the words as given (default: model, if one is set)",
    )


def chosen(choice: Literal["rules", "model"] | None) -> Pipeline:
    grading = pipeline(choice, start=Path.cwd())
    for warning in grading.warnings:
        complain(warning, level="warning")
    return grading
