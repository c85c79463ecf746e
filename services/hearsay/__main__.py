from hearsay.cli.app import main

main()
