#include "raw/xmp.h"

#include <expat.h>
#include <string.h>

#include "base/error.h"

#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9 // That release deprecates the narrow ones.
#define XML_GetCurrentByteCount64  XML_GetCurrentByteCount
#define XML_GetCurrentByteIndex64  XML_GetCurrentByteIndex
#define XML_GetCurrentLineNumber64 XML_GetCurrentLineNumber
#endif

#define RDF    "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
#define BLANKS " \t\r\n"

enum { MAX_DEPTH = 256, MAX_PREFIXES = 1024 };

typedef struct span {
    size_t start, end;
} span;

typedef struct scan {
    XML_Parser parser;
    const char *text;
    gn_xmp_name property;
    GPtrArray *scope; // Prefixes and their spaces in turn, the innermost last.
    int depth, rdf_depth;
    bool in_description, in_property, over_limit;

    GString *value;
    GArray *places; // A span for each time that the property stands there.
    // Where to add it: the first description's start tag, or else that of rdf:RDF.
    span host;
    bool host_describes, prefix_bound;
    char *prefix;
} scan;

static void scan_clear(scan *s)
{
    g_ptr_array_unref(s->scope);
    g_string_free(s->value, true);
    g_array_unref(s->places);
    g_free(s->prefix);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scan, scan_clear)

// Expat gives a name as "space name prefix", the last only if there is one. Returns the prefix, or
// NULL if it is another name.
static const char *match(const char *full, const char *space, const char *name)
{
    g_autofree char *start = g_strconcat(space, " ", name, NULL);
    if (!g_str_has_prefix(full, start))
        return NULL;
    full += strlen(start);
    return *full == ' ' ? full + 1 : *full ? NULL : full;
}

static span current_span(const scan *s)
{
    const size_t start = XML_GetCurrentByteIndex64(s->parser);
    return (span){start, start + XML_GetCurrentByteCount64(s->parser)};
}

// The attribute of a name, with the blanks before it, in a start tag that expat has passed.
static span find_attribute(const scan *s, span tag, const char *name)
{
    const char *at = s->text + tag.start;
    for (at += strcspn(at, BLANKS);;) {
        const char *start = at, *word = at + strspn(at, BLANKS), *quote = strpbrk(word, "'\"");
        at = strchr(quote + 1, *quote) + 1;
        if (g_str_has_prefix(word, name) && strchr("=" BLANKS, word[strlen(name)]))
            return (span){start - s->text, at - s->text};
    }
}

static const char *space_of(const scan *s, const char *prefix)
{
    for (unsigned i = s->scope->len; i; i -= 2)
        if (g_strcmp0(s->scope->pdata[i - 2], prefix) == 0)
            return s->scope->pdata[i - 1];
    return NULL;
}

static void take_as_host(scan *s, bool describes)
{
    s->host = current_span(s);
    s->host_describes = describes;
    g_free(s->prefix);
    s->prefix = g_strdup(s->property.prefix);
    const char *space;
    for (int n = 2; (space = space_of(s, s->prefix)) && !g_str_equal(space, s->property.space);
         n++) {
        g_free(s->prefix);
        s->prefix = g_strdup_printf("%s%d", s->property.prefix, n);
    }
    s->prefix_bound = space != NULL;
}

static void enter_description(scan *s, const char **attributes)
{
    s->in_description = true;
    if (!s->host_describes)
        take_as_host(s, true);
    for (; *attributes; attributes += 2) {
        const char *prefix = match(attributes[0], s->property.space, s->property.name);
        if (!prefix)
            continue;
        g_autofree char *name = g_strconcat(prefix, ":", s->property.name, NULL);
        const span place = find_attribute(s, current_span(s), name);
        g_array_append_val(s->places, place);
        g_string_append(s->value, attributes[1]);
    }
}

// Deeper down, a property of the same name belongs to something else, such as an earlier version.
static void on_start(void *user, const char *name, const char **attributes)
{
    scan *s = user;
    if (++s->depth > MAX_DEPTH || s->scope->len / 2 > MAX_PREFIXES) {
        s->over_limit = true;
        XML_StopParser(s->parser, XML_FALSE);
        return;
    }
    if (!s->rdf_depth && match(name, RDF, "RDF")) {
        s->rdf_depth = s->depth;
        if (!s->host.end)
            take_as_host(s, false);
    } else if (s->rdf_depth && s->depth == s->rdf_depth + 1 && match(name, RDF, "Description")) {
        enter_description(s, attributes);
    } else if (s->in_description && s->depth == s->rdf_depth + 2 &&
               match(name, s->property.space, s->property.name)) {
        const span place = current_span(s);
        g_array_append_val(s->places, place);
        s->in_property = true;
    }
}

static void on_end(void *user, G_GNUC_UNUSED const char *name)
{
    scan *s = user;
    if (s->in_property && s->depth == s->rdf_depth + 2) {
        span *place = &g_array_index(s->places, span, s->places->len - 1);
        place->end = MAX(place->end, current_span(s).end);
        s->in_property = false;
    }
    s->in_description &= s->depth > s->rdf_depth + 1;
    s->rdf_depth = s->depth-- == s->rdf_depth ? 0 : s->rdf_depth;
}

static void on_text(void *user, const char *text, int length)
{
    scan *s = user;
    if (s->in_property)
        g_string_append_len(s->value, text, length);
}

static void on_bind(void *user, const char *prefix, const char *space)
{
    scan *s = user;
    g_ptr_array_add(s->scope, g_strdup(prefix));
    g_ptr_array_add(s->scope, g_strdup(space));
}

static void on_unbind(void *user, G_GNUC_UNUSED const char *prefix)
{
    scan *s = user;
    g_ptr_array_set_size(s->scope, (int)s->scope->len - 2);
}

// XMP has no document type, whose entities could put a property where the text shows none.
static void on_doctype(void *user, G_GNUC_UNUSED const char *name, G_GNUC_UNUSED const char *system,
                       G_GNUC_UNUSED const char *public, G_GNUC_UNUSED int internal)
{
    XML_StopParser(((scan *)user)->parser, XML_FALSE);
}

static bool run_scan(scan *s, const GString *xmp, gn_xmp_name property, gn_error *err)
{
    *s = (scan){NULL,
                xmp->str,
                property,
                g_ptr_array_new_with_free_func(g_free),
                .value = g_string_new(NULL),
                .places = g_array_new(false, false, sizeof(span))};
    if (strlen(xmp->str) != xmp->len)
        return gn_fail(err, GN_ERROR_FORMAT, "not XMP in UTF-8");
    XML_Parser parser = s->parser = XML_ParserCreateNS("UTF-8", ' ');
    if (!parser)
        return gn_fail(err, GN_ERROR_MEMORY, "out of memory");
    XML_SetReturnNSTriplet(parser, true);
    XML_SetUserData(parser, s);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_SetNamespaceDeclHandler(parser, on_bind, on_unbind);
    XML_SetStartDoctypeDeclHandler(parser, on_doctype);
    const bool ok = XML_Parse(parser, xmp->str, (int)xmp->len, true) == XML_STATUS_OK ||
                    gn_fail(err, GN_ERROR_FORMAT, "not XMP: line %lu: %s",
                            (unsigned long)XML_GetCurrentLineNumber64(parser),
                            XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
    if (s->over_limit)
        return gn_fail(err, GN_ERROR_LIMIT, "over the limit of %d nested elements or %d namespaces",
                       MAX_DEPTH, MAX_PREFIXES);
    return ok && (s->host.end || gn_fail(err, GN_ERROR_FORMAT, "not XMP: it has no rdf:RDF"));
}

char *gn_xmp_get(const GString *xmp, gn_xmp_name property, gn_error *err)
{
    g_auto(scan) s;
    return run_scan(&s, xmp, property, err) ? g_strdup(g_strstrip(s.value->str)) : NULL;
}

static void add_attribute(GString *xmp, const scan *s, const char *value)
{
    g_autoptr(GString) added = g_string_new(NULL);
    if (!s->prefix_bound)
        g_string_printf(added, " xmlns:%s=\"%s\"", s->prefix, s->property.space);
    g_string_append_printf(added, " %s:%s=\"%s\"", s->prefix, s->property.name, value);
    const bool empty = xmp->str[s->host.end - 2] == '/';
    const size_t at = s->host.end - 1 - empty;
    if (!s->host_describes) {
        const char *name = xmp->str + s->host.start + 1;
        g_string_prepend(added, "><rdf:Description xmlns:rdf=\"" RDF "\" rdf:about=\"\"");
        g_string_append_printf(added, empty ? "/></%.*s" : "/", (int)strcspn(name, BLANKS "/>"),
                               name);
        g_string_erase(xmp, (gssize)at, empty);
    }
    g_string_insert(xmp, (gssize)at, added->str);
}

static void remove_places(GString *xmp, const GArray *places)
{
    size_t kept = 0, from = 0;
    for (unsigned i = 0; i <= places->len; i++) {
        const span place =
            i < places->len ? g_array_index(places, span, i) : (span){xmp->len, xmp->len};
        memmove(xmp->str + kept, xmp->str + from, place.start - from);
        kept += place.start - from;
        from = place.end;
    }
    g_string_truncate(xmp, kept);
}

bool gn_xmp_set(GString *xmp, gn_xmp_name property, const char *value, gn_error *err)
{
    g_auto(scan) old;
    if (!run_scan(&old, xmp, property, err))
        return false;
    remove_places(xmp, old.places);
    g_auto(scan) without;
    if (!run_scan(&without, xmp, property, err))
        return false;
    if (value)
        add_attribute(xmp, &without, value);
    return true;
}
