#include "shader/native/native.h"

#include <sys/mman.h>

#include "shader/native/emit.h"

// On x86-64 the code lies in the lowest 2 GB, where it reaches its constants without a register.
#ifdef MAP_32BIT
#define MAPPING    MAP_32BIT
#define CODE_MODEL LLVMCodeModelSmall
#else
#define MAPPING    0
#define CODE_MODEL LLVMCodeModelJITDefault
#endif

#define SHORT_SIZE       900
#define MAX_EMITTED_SIZE 400000 // LLVM would take minutes.

typedef struct section {
    void *start;
    size_t size;
    int protection;
    bool mapped;
} section;

struct gn_native {
    gn_entry_point *entry;
    unsigned lanes;
    GArray *sections;
    bool unusable;
};

static gn_shape shape_for(const gn_program *program, gn_isa isa)
{
    static const gn_shape shapes[GN_ISA_COUNT] = {
        {GN_ISA_BASELINE, 4, 4}, {GN_ISA_AVX2, 8, 2}, {GN_ISA_AVX512, 16, 2}};
    gn_shape shape = shapes[isa];
    // Short programs are limited by latency, not by registers.
    if (isa == GN_ISA_AVX2 && gn_emitted_size(program, shape) < SHORT_SIZE)
        shape.parts = 4;
    return shape;
}

// LLVM aborts if an allocation fails, so on failure it gets ordinary memory, and the code is never
// run.
static uint8_t *add_section(gn_native *native, size_t size, int protection)
{
    section s = {
        mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAPPING, -1, 0),
        size + 1, protection};
    s.mapped = s.start != MAP_FAILED;
    s.start = s.mapped ? s.start : g_malloc(s.size);
    native->unusable |= !s.mapped;
    g_array_append_val(native->sections, s);
    return s.start;
}

static uint8_t *add_code(void *native, uintptr_t size, G_GNUC_UNUSED unsigned alignment,
                         G_GNUC_UNUSED unsigned id, G_GNUC_UNUSED const char *name)
{
    return add_section(native, size, PROT_READ | PROT_EXEC);
}

static uint8_t *add_data(void *native, uintptr_t size, G_GNUC_UNUSED unsigned alignment,
                         G_GNUC_UNUSED unsigned id, G_GNUC_UNUSED const char *name,
                         G_GNUC_UNUSED LLVMBool read_only)
{
    return add_section(native, size, PROT_READ);
}

static LLVMBool protect_sections(void *context, G_GNUC_UNUSED char **message)
{
    gn_native *native = context;
    for (guint i = 0; i < native->sections->len && !native->unusable; i++) {
        const section *s = &g_array_index(native->sections, section, i);
        __builtin___clear_cache(s->start, (char *)s->start + s->size);
        native->unusable = mprotect(s->start, s->size, s->protection) != 0;
    }
    return false;
}

static void keep_sections(G_GNUC_UNUSED void *native)
{
}

// The program is already folded and shared, so all that LLVM has to do is make machine code.
static bool generate(gn_native *native, LLVMModuleRef module, gn_error *err)
{
    struct LLVMMCJITCompilerOptions options;
    llvm.InitializeMCJITCompilerOptions(&options, sizeof options);
    options.OptLevel = 1;
    options.CodeModel = CODE_MODEL;
    options.MCJMM = llvm.CreateSimpleMCJITMemoryManager(native, add_code, add_data,
                                                        protect_sections, keep_sections);
    LLVMExecutionEngineRef engine;
    char *message = NULL;
    if (llvm.CreateMCJITCompilerForModule(&engine, module, &options, sizeof options, &message)) {
        gn_error_set(err, GN_ERROR_UNSUPPORTED, "LLVM cannot make code for this machine: %s",
                     message);
        llvm.DisposeMessage(message);
        return false;
    }
    LLVMPassBuilderOptionsRef passes = llvm.CreatePassBuilderOptions();
    llvm.RunPasses(module, "mem2reg", llvm.GetExecutionEngineTargetMachine(engine), passes);
    llvm.DisposePassBuilderOptions(passes);
    native->entry = (gn_entry_point *)llvm.GetFunctionAddress(engine, GN_ENTRY_NAME);
    llvm.DisposeExecutionEngine(engine);
    return (native->entry && !native->unusable) ||
           gn_fail(err, GN_ERROR_MEMORY, "the system gives no memory for native code to run in");
}

gn_native *gn_native_compile(const gn_program *program, gn_isa isa, gn_error *err)
{
    gn_shape shape = shape_for(program, isa);
    if (gn_emitted_size(program, shape) > MAX_EMITTED_SIZE) {
        gn_error_at(err, GN_ERROR_LIMIT, program->sources, (gn_place){0},
                    "the shader is too large for native code; use the interpreter");
        return NULL;
    }
    if (!gn_llvm_load(err))
        return NULL;
    gn_native *native = g_new(gn_native, 1);
    *native =
        (gn_native){NULL, shape.width * shape.parts, g_array_new(false, false, sizeof(section))};
    LLVMContextRef context = llvm.ContextCreate();
    llvm.ContextSetDiscardValueNames(context, true);
    LLVMModuleRef module = llvm.ModuleCreateWithNameInContext("shader", context);
    gn_emit(context, module, program, shape);
    if (!generate(native, module, err))
        g_clear_pointer(&native, gn_native_free);
    llvm.ContextDispose(context);
    return native;
}

void gn_native_free(gn_native *native)
{
    if (!native)
        return;
    for (guint i = 0; i < native->sections->len; i++) {
        const section *s = &g_array_index(native->sections, section, i);
        if (s->mapped)
            munmap(s->start, s->size);
        else
            g_free(s->start);
    }
    g_array_unref(native->sections);
    g_free(native);
}

bool gn_native_run(const gn_native *native, gn_interpreter *in, gn_lanes lanes, gn_error *err)
{
    gn_vm *m = &in->machine;
    gn_lanes finished = {0};
    m->failed = false;
    m->err = err;
    bool pairs = native->lanes > GN_GROUP;
    for (unsigned group = 0; group < GN_GROUPS && !m->failed; group += 1 + pairs) {
        uint32_t active =
            lanes.group[group] | (pairs ? (uint32_t)lanes.group[group + 1] << GN_GROUP : 0);
        if (!active)
            continue;
        active = native->entry(in, in->values, in->varyings, group * GN_GROUP, active);
        finished.group[group + pairs] = active >> GN_GROUP;
        finished.group[group] = active;
    }
    gn_vm_activate(m, finished);
    m->discarded = gn_lanes_without(lanes, finished);
    return !m->failed;
}

double gn_native_cost(const gn_program *program, gn_isa isa)
{
    const double loading = 0.018, starting = 0.004, each = 25e-6;
    double size = gn_emitted_size(program, shape_for(program, isa));
    return (gn_llvm_is_loaded() ? 0 : loading) + starting + each * size * (1 + size / 50000);
}
