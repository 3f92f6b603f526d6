#include "image/xml.h"

#include <expat.h>

#include "image/bytes.h"

#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9 // That release deprecates the narrow one.
#define XML_GetCurrentLineNumber64 XML_GetCurrentLineNumber
#endif

enum { MAX_VALUE = 255, BLOCK = 1 << 24 };

typedef struct scan {
    gn_xml_visitor *visit;
    void *context;
    char text[MAX_VALUE + 1];
    size_t length;
} scan;

static void report(scan *s, const char *name)
{
    const char *colon = strrchr(name, ':');
    s->text[s->length] = '\0';
    s->length = 0;
    s->visit(s->context, colon ? colon + 1 : name, g_strchomp(s->text));
}

static void on_text(void *user, const char *text, int length)
{
    scan *s = user;
    for (int i = 0; i < length && s->length < MAX_VALUE; i++)
        if (s->length || !g_ascii_isspace(text[i]))
            s->text[s->length++] = text[i];
}

static void on_start(void *user, G_GNUC_UNUSED const char *name, const char **attributes)
{
    scan *s = user;
    for (s->length = 0; *attributes; attributes += 2) {
        on_text(s, attributes[1], (int)strlen(attributes[1]));
        report(s, attributes[0]);
    }
}

static void on_end(void *user, const char *name)
{
    report(user, name);
}

// What follows any byte-order mark, declaration and document type.
static gn_mapped skip_prologue(gn_mapped text)
{
    for (bool inside = false; text.size; text = gn_skip(text, 1)) {
        if (*text.data == '<' && !gn_starts_with(text, "<?xml ", 6) &&
            !gn_starts_with(text, "<!DOCTYPE", 9) && !inside)
            break;
        inside = *text.data == '<' || (inside && *text.data != '>');
    }
    return text;
}

// The text is parsed as the content of an element, and as Latin-1, in which any byte is valid.
unsigned long gn_xml_scan(gn_mapped text, gn_xml_visitor *visit, void *context)
{
    XML_Parser parser = XML_ParserCreate("ISO-8859-1");
    if (!parser)
        return 1;
    scan s = {.visit = visit, .context = context};
    const gn_mapped body = skip_prologue(text);
    XML_SetUserData(parser, &s);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    bool ok = XML_Parse(parser, "<_>", 3, false);
    for (size_t at = 0; ok && at < body.size; at += BLOCK)
        ok =
            XML_Parse(parser, (const char *)body.data + at, (int)MIN(body.size - at, BLOCK), false);
    ok = ok && XML_Parse(parser, "</_>", 4, true);
    unsigned long line = ok ? 0 : XML_GetCurrentLineNumber64(parser);
    for (size_t i = 0; line && i < text.size - body.size; i++)
        line += text.data[i] == '\n';
    XML_ParserFree(parser);
    return line;
}
