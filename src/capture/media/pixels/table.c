#include "capture/media/pixels/table.h"

#include <math.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "capture/media/pixels/job.h"

enum { LAUNCH_PIXELS = 1 << 24 };

// The newest tables stay whatever their size, since one frame needs them all.
enum { CACHE_BYTES = 384 << 20, CACHE_LEAST = 12 };

struct gn_table_cache {
    gn_mutex lock;
    GQueue tables; // The last used first.
    size_t bytes;
};

void gn_rays_to_panorama(gn_isa isa, const gn_rays *rays, double *u, double *v)
{
    const gn_remap_kernels *kernels = GN_ISA_PICK(gn_remap, isa);
    double level[GN_TABLE_RUN];
    for (int i = 0; i < rays->count; i++)
        level[i] = sqrt(rays->x[i] * rays->x[i] + rays->z[i] * rays->z[i]);
    kernels->angles(u, rays->x, rays->z, rays->count);
    kernels->angles(v, rays->y, level, rays->count);
    for (int i = 0; i < rays->count; i++) {
        u[i] = u[i] * (0.5 * M_1_PI) + 0.5;
        v[i] = v[i] * M_1_PI + 0.5;
    }
}

static size_t table_bytes(const gn_table *table)
{
    return (size_t)table->width * table->height * 2 * sizeof *table->x;
}

static void clear_table(void *data)
{
    gn_table *table = data;
    free(table->x);
    g_clear_pointer(&table->annex, g_array_unref);
    g_bytes_unref(table->key);
    gn_buffer_destroy(table->resident);
}

void gn_table_release(gn_table *table)
{
    g_atomic_rc_box_release_full(table, clear_table);
}

gn_table_cache *gn_table_cache_create(void)
{
    gn_table_cache *cache = g_new(gn_table_cache, 1);
    *cache = (gn_table_cache){GN_MUTEX_INIT};
    return cache;
}

void gn_table_cache_free(gn_table_cache *cache)
{
    if (cache)
        g_queue_clear_full(&cache->tables, (GDestroyNotify)gn_table_release);
    g_free(cache);
}

typedef struct build {
    const gn_table_request *request;
    gn_table *table;
} build;

static void build_row(const void *context, int row)
{
    const build *b = context;
    const int width = b->table->width;
    const int32_t turn = b->request->source->width << GN_REMAP_BITS;
    gn_rays rays;
    double x[GN_TABLE_RUN], y[GN_TABLE_RUN];
    for (rays.row = row, rays.column = 0; rays.column < width; rays.column += GN_TABLE_RUN) {
        const int count = rays.count = MIN(width - rays.column, GN_TABLE_RUN);
        b->request->fill(b->request->context, &rays, x, y);
        int32_t *xs = b->table->x + (size_t)row * width + rays.column;
        int32_t *ys = b->table->y + (size_t)row * width + rays.column;
        for (int i = 0; i < count; i++) { // Coordinates are above -1, so truncating rounds down.
            const int32_t fixed = (int32_t)((x[i] + 1) * GN_REMAP_ONE + 0.5) - GN_REMAP_ONE;
            xs[i] = fixed < 0 ? fixed + turn : fixed;
            ys[i] = (int32_t)((y[i] + 1) * GN_REMAP_ONE + 0.5) - GN_REMAP_ONE;
        }
    }
}

static gn_table *build_table(const gn_machine *machine, const gn_table_request *request,
                             gn_error *err)
{
    if (MAX(request->source->width, request->source->height) > GN_REMAP_MAX_SIZE) {
        gn_error_set(err, GN_ERROR_LIMIT, "%dx%d is over the limit of %d pixels a side",
                     request->source->width, request->source->height, GN_REMAP_MAX_SIZE);
        return NULL;
    }
    g_autoptr(gn_table) table = g_atomic_rc_box_new(gn_table);
    *table = (gn_table){request->width, request->height};
    if (!(table->x = gn_alloc(table_bytes(table), 1, err)))
        return NULL;
    table->annex = request->annex ? request->annex(request->context) : NULL;
    table->y = table->x + (size_t)table->width * table->height;
    gn_each_row(machine, table->height, build_row, &(build){request, table});
    return g_steal_pointer(&table);
}

static int compare_key(const void *table, const void *key)
{
    return g_bytes_compare(((const gn_table *)table)->key, key);
}

gn_table *gn_table_get(const gn_machine *machine, const gn_table_request *request, gn_error *err)
{
    const int sizes[] = {request->width, request->height, request->source->width,
                         request->source->height};
    GByteArray *bytes =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)sizes, sizeof sizes);
    g_autoptr(GBytes) key =
        g_byte_array_free_to_bytes(g_byte_array_append(bytes, request->key, request->key_size));

    gn_table_cache *cache = machine->tables;
    GN_LOCKED(&cache->lock);
    GList *link = g_queue_find_custom(&cache->tables, key, compare_key);
    gn_table *table = link ? link->data : build_table(machine, request, err);
    if (!table)
        return NULL;
    if (link) {
        g_queue_delete_link(&cache->tables, link);
    } else {
        table->key = g_steal_pointer(&key);
        cache->bytes += table_bytes(table);
    }
    g_queue_push_head(&cache->tables, table);
    while (cache->bytes > CACHE_BYTES && cache->tables.length > CACHE_LEAST) {
        g_autoptr(gn_table) oldest = g_queue_pop_tail(&cache->tables);
        cache->bytes -= table_bytes(oldest);
    }
    return g_atomic_rc_box_acquire(table);
}

typedef struct application {
    const gn_remap_kernels *kernels;
    const gn_resampling *resampling;
} application;

static void apply_row(const void *context, int y)
{
    const application *a = context;
    const gn_resampling *r = a->resampling;
    const size_t first = (size_t)y * r->table->width;
    a->kernels->sample(gn_image_row(&r->out, y), &r->source, r->table->x + first,
                       r->table->y + first, r->table->width);
}

// In bands, since a device may bind less than a large table.
static void record_resampling(gn_job *job, const gn_resampling *r, gn_range from, gn_range to)
{
    static const gn_kernel kernel = {.shader = &gn_remap_shader};
    const gn_image *plane = &r->source.plane;
    const gn_table *table = r->table;
    const size_t row_bytes = table->width * sizeof *table->x, stride = gn_job_stride(&r->out);
    for (int y = 0, most = MAX(LAUNCH_PIXELS / table->width, 1); y < table->height; y += most) {
        const gn_image band = {table->width, MIN(most, table->height - y), 1, GN_U8};
        const gn_remap_params params = {
            plane->width,      plane->height, gn_job_stride(plane), r->source.shift,
            r->source.nearest, band.width,    band.height,
        };
        const gn_range xs = {{table->resident, y * row_bytes}, band.height * row_bytes};
        const gn_range ys = {gn_address_plus(xs.at, table->height * row_bytes), xs.size};
        const gn_range out = {gn_address_plus(to.at, y * stride), band.height * stride};
        const gn_launch launch = {&kernel, .bindings = {from, xs, ys, out}, .independent = true};
        gn_job_draw(job, launch, &band, &params, sizeof params);
    }
}

static bool is_same_plane(const gn_image *a, const gn_image *b)
{
    return a->data == b->data && a->width == b->width && a->height == b->height;
}

static bool upload_tables(const gn_machine *machine, const gn_resampling *all, size_t count,
                          gn_error *err)
{
    GN_LOCKED(&machine->tables->lock);
    gn_error failure;
    for (size_t i = 0; i < count; i++) {
        gn_table *t = all[i].table;
        if (t->resident || (t->resident = gn_buffer_import(gn_gpu_device(machine->gpu), t->x,
                                                           table_bytes(t), &failure)))
            continue;
        gn_gpu_stop(machine->gpu, &failure);
        return gn_fail(err, failure.status, "%s", failure.message);
    }
    return true;
}

static bool resample_on_gpu(gn_gpu *gpu, const gn_resampling *all, size_t count, gn_error *err)
{
    g_autofree gn_range *from = g_new(gn_range, count), *to = g_new(gn_range, count);
    gn_job *job = gn_job_begin(gpu);
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (!is_same_plane(&all[first].source.plane, &all[i].source.plane))
            first++;
        from[i] = first < i ? from[first] : gn_job_send(job, &all[i].source.plane);
        to[i] = gn_job_room(job, &all[i].out);
    }
    for (size_t i = 0; i < count; i++)
        record_resampling(job, &all[i], from[i], to[i]);
    for (size_t i = 0; i < count; i++)
        gn_job_fetch(job, to[i], &all[i].out);
    return gn_job_finish(job, err);
}

bool gn_resample(const gn_machine *machine, const gn_resampling *all, size_t count, gn_error *err)
{
    if (gn_gpu_is_on(machine->gpu)) {
        const bool ok = upload_tables(machine, all, count, err) &&
                        resample_on_gpu(machine->gpu, all, count, err);
        if (ok || gn_gpu_is_on(machine->gpu))
            return ok;
    }
    for (size_t i = 0; i < count; i++)
        gn_each_row(machine, all[i].table->height, apply_row,
                    &(application){GN_ISA_PICK(gn_remap, machine->isa), &all[i]});
    return true;
}
