from chainsim.cli import main

raise SystemExit(main())
