"""The same as `coop run`. With no arguments it runs the paper's carry."""

import sys

from coop.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
