from podsize._cli.main import main

main()
