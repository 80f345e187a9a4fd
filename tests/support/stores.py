"""Where Chromium itself keeps the logins of the profile `work`."""


def local_storage_folder(home):
    return home / "profiles/work/chromium/Default/Local Storage/leveldb"
