/* The smaller and the larger of two numbers. GDAL's names for these differ between its releases. */
#ifndef OD_MIN_MAX_H
#define OD_MIN_MAX_H

#define OD_MIN(a, b) ((a) < (b) ? (a) : (b))
#define OD_MAX(a, b) ((a) > (b) ? (a) : (b))

#endif
