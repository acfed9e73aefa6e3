// The colours of the kinds, from the Okabe-Ito palette, which the colour-blind can tell apart.
#ifndef OD_STYLE_H
#define OD_STYLE_H

#define OD_STYLE(colour)                                                                                     \
    "BRUSH(fc:" colour "99);PEN(c:" colour ",w:0.5mm);SYMBOL(id:\"ogr-sym-3\",c:" colour ",s:2.5mm)"

namespace ogrdelta
{

// An OGR style string for a value of delta_kind.
inline const char *StyleOf(const char *kind)
{
    switch (kind[0]) {
    case 'i':
        return OD_STYLE("#0072B2");
    case 'd':
        return OD_STYLE("#D55E00");
    case 'r':
        return OD_STYLE("#CC79A7");
    default:
        return kind[0] == 'u' && kind[1] == 'p' ? OD_STYLE("#F0E442") : OD_STYLE("#999999");
    }
}

} // namespace ogrdelta

#endif
