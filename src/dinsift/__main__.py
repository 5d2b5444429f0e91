from dinsift.cli import main

main()
