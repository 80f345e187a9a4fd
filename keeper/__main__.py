from keeper.boot import main

main()
