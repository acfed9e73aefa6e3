// The colours of the kinds. They stay apart under protanopia, deuteranopia and tritanopia, and each has a
// contrast of at least 3:1 on white. data/*.qml and the report's style sheet repeat them.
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
        return OD_STYLE("#990022");
    case 'r':
        return OD_STYLE("#332288");
    default:
        return kind[0] == 'u' && kind[1] == 'p' ? OD_STYLE("#C98500") : OD_STYLE("#909090");
    }
}

} // namespace ogrdelta

#endif
