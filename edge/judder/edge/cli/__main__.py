from judder.edge.cli import main

main()
