from pathlib import Path
from typing import Annotated

from typer import Argument

import dinsift
from dinsift.cli import error_counts
from dinsift.cli.console import print_table
from dinsift.cli.figures import json_output, write_json
from dinsift.cli.options import ForceOption, JsonOption, SameOption
from dinsift.wer import ErrorCounts


def score(
    reference: Annotated[Path, Argument(help="What was said, in sclite's trn format: words (id)")],
    hypothesis: Annotated[Path, Argument(help="What was heard, likewise.")],
    same: SameOption = None,
    json_file: JsonOption = None,
    force: ForceOption = False,
) -> None:
    """Count the errors in any recogniser's transcripts, as sclite does."""
    output = json_file and json_output(json_file, ErrorCounts().as_dict()).claim(
        [reference, hypothesis], force=force
    )
    tally = dinsift.score(reference, hypothesis, same=error_counts.parse_same(same))
    print_table([error_counts.HEADINGS, error_counts.cells(tally)], ">" * len(error_counts.HEADINGS))
    if output:
        write_json(output, tally.as_dict())
