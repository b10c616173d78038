"""Times each public function and each command beside its peers, and prints Markdown.

    python -m benchmarks [SECTION ...] [--video CLIP]

Kernels that are not in the cache yet are compiled first, which adds minutes to a first run.
"""

import argparse
from pathlib import Path

import cv2

from benchmarks import process_speed, python_speed
from benchmarks.footage import Footage
from benchmarks.timing import print_table
from gpu_bgs.backends import get_backend

SECTIONS = {
    section.__name__: section
    for section in (
        process_speed.startup,
        process_speed.commands,
        python_speed.detector,
        python_speed.change,
        python_speed.functions,
        python_speed.fit,
        python_speed.reference,
        python_speed.growth,
        python_speed.endurance,
        python_speed.overhead,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; all by default"
    )
    parser.add_argument(
        "--video", type=Path, help="real footage from a fixed camera, in place of a generated room"
    )
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--threads", type=int, help="for both gpu_bgs and OpenCV")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    cv2.setNumThreads(arguments.threads or -1)
    backend, footage = get_backend(arguments.backend, arguments.threads), Footage(arguments.video)
    print(f"{backend.description}; OpenCV {cv2.__version__}; frames from {footage.name}.\n")
    for name in arguments.sections or SECTIONS:
        print(f"## {name}\n\n{SECTIONS[name].__doc__}\n")
        print_table(SECTIONS[name](footage, backend))


if __name__ == "__main__":
    main()
