from cllab.cli.main import main

raise SystemExit(main())
