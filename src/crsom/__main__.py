"""`python -m crsom` is the `crsom` command."""

import sys

from crsom.cli import main

sys.exit(main())
