"""`python -m vcflow_core` is the `vcflow` command."""

import sys

from vcflow_core.cli import main

sys.exit(main())
