#include "policy/syntax.h"

static od_node position_of(od_span text, size_t offset)
{
    od_node at = {.line = 1, .column = 1};
    for (size_t i = 0; i < offset && i < text.size; i++) {
        at.line += text.data[i] == '\n';
        at.column = text.data[i] == '\n' ? 1 : at.column + ((text.data[i] & 0xC0) != 0x80);
    }
    return at;
}

static bool line_has_tab(od_span text, size_t line)
{
    for (size_t i = 0, current = 1; i < text.size && current <= line; i++) {
        if (current == line && text.data[i] == '\t')
            return true;
        current += text.data[i] == '\n';
    }
    return false;
}

static const char *hint_for(const char *problem, const char *context, bool has_tab)
{
    if (strstr(problem, "escape") || strstr(problem, "hexdecimal") || strstr(problem, "hexadecimal"))
        return OD_BACKSLASH_HINT;
    if (has_tab)
        return "indent with spaces, not tabs";
    if (strstr(context, "quoted scalar"))
        return "close the quote";
    if (strstr(context, "alias") || strstr(context, "anchor") || strstr(context, "tag") ||
        strstr(problem, "cannot start any token"))
        return OD_QUOTE_HINT;
    if (strstr(context, "flow"))
        return "close the bracket, and quote an item that holds one of , : [ ] { }";
    if (strstr(context, "simple key"))
        return "write a colon and a blank after the key";
    return "check the indentation, and quote a value that holds \": \" or starts with a bracket";
}

void od_syntax_error(const od_tree *tree, const yaml_parser_t *parser, od_span text, od_error *error)
{
    const char *problem = parser->problem ? parser->problem : "",
               *context = parser->context ? parser->context : "";
    od_node at = {.line = parser->problem_mark.line + 1, .column = parser->problem_mark.column + 1};
    if (parser->error == YAML_READER_ERROR) {
        at = position_of(text, parser->problem_offset);
        od_tree_error(tree, &at, "", error, "not YAML text: %s; save the policy as plain text in UTF-8",
                      problem);
        return;
    }
    const char *hint = hint_for(problem, context, line_has_tab(text, at.line));
    if (*context && parser->context_mark.line != parser->problem_mark.line)
        od_tree_error(tree, &at, "", error, "not valid YAML: %s (%s from line %zu); %s", problem, context,
                      parser->context_mark.line + 1, hint);
    else
        od_tree_error(tree, &at, "", error, "not valid YAML: %s; %s", problem, hint);
}
