from cloakctl.cli.hot import main

main()
