/* The SQLite VFS through which a store is read. It differs from the system's in three ways:
 *
 * - It cannot write. After a killed commit it reads the old pages from the journal, where SQLite would copy
 *   them back, so a look changes nothing and works in a read-only folder.
 * - It refuses a journal that belongs to another copy of the store.
 * - It gives way to a commit. The connections of a process share one lock, so those of several threads could
 *   otherwise keep it for ever between them. */
#ifndef OD_READ_ONLY_VFS_H
#define OD_READ_ONLY_VFS_H

#include <sqlite3.h>

/* The extended result codes for a journal that cannot be read, and for one that does not fit. */
enum { OD_JOURNAL_UNREADABLE = SQLITE_READONLY_CANTINIT, OD_JOURNAL_FOREIGN = SQLITE_READONLY_RECOVERY };

/* Its name, for sqlite3_open_v2 with SQLITE_OPEN_READONLY. */
const char *od_read_only_vfs(void);

#endif
