"""Fetch and convert pretrained weights beforehand, say for a cluster whose nodes are offline."""

from ser_repro.cli import exit_with
from ser_repro.cli.arguments import Parser
from ser_repro.cli.terminal import progress_bars
from ser_repro.weights import resolve
from ser_repro.weights.sources import SOURCES


def main() -> int:
    parser = Parser(description=__doc__)
    parser.add_argument("family", choices=list(SOURCES), help="whose weights")
    parser.add_argument("--weights", default="default", metavar="PATH", help="convert this file, and download nothing")
    arguments = parser.parse_args()
    with progress_bars():
        pretrained = resolve(arguments.family, arguments.weights)
    origin = "the published file" if pretrained.official else "not the published file, so pass them as --weights"
    print(f"The {pretrained.variant} weights ({origin}) are in {pretrained.path}")
    return 0


if __name__ == "__main__":
    exit_with(main)
