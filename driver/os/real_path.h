/* Following symbolic links, which VSI does not do. */
#ifndef OD_REAL_PATH_H
#define OD_REAL_PATH_H

/* The absolute path of an existing file, without any link in it, or NULL. The caller frees it. */
char *od_real_path(const char *path);

#endif
