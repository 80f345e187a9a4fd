import gc

gc.disable()  # Until all is loaded: imports make no garbage, and looking for some is a tenth of their time.

from keeper.boot import main  # noqa: E402

main()
