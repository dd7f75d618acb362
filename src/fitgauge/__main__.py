from fitgauge.cli import main

main()
