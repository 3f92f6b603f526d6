# Distributions split glslang into static libraries in various ways, and its .pc files omit some.
glslang_parts = []
foreach name : ['glslang', 'glslang-default-resource-limits', 'SPIRV', 'MachineIndependent',
                'GenericCodeGen', 'OSDependent', 'OGLCompiler', 'HLSL', 'SPIRV-Tools-opt',
                'SPIRV-Tools']
  glslang_parts += cc.find_library(name, required: name == 'glslang')
endforeach
glslang = declare_dependency(dependencies: glslang_parts, link_args: '-lstdc++')

shader_needs = [core_private, glslang, jansson]

shader_sources = files(
  'batch.c',
  'bound/enclosure.c',
  'bound/facts.c',
  'bound/prove.c',
  'bound/subdivision.c',
  'bound/textures.c',
  'check/chain.c',
  'check/check.c',
  'check/checker.c',
  'check/findings.c',
  'check/sites.c',
  'derive/fit.c',
  'derive/gradient.c',
  'derive/loss.c',
  'derive/parameters.c',
  'derive/tape.c',
  'front/condition.c',
  'front/foreign.c',
  'front/front.c',
  'front/macro.c',
  'front/outline.c',
  'front/preprocess.c',
  'front/rewrite.c',
  'front/token.c',
  'inputs.c',
  'ir/analysis.c',
  'ir/builder.c',
  'ir/finish.c',
  'ir/flow.c',
  'ir/ir.c',
  'lower/bits.c',
  'lower/builtins.c',
  'lower/control.c',
  'lower/lower.c',
  'lower/memory.c',
  'lower/module.c',
  'lower/names.c',
  'lower/precision.c',
  'lower/textures.c',
  'lower/unroll.c',
  'lower/values.c',
  'render.c',
  'run/evaluate.c',
  'run/interpreter.c',
  'run/machine.c',
  'run/raster.c',
  'run/sampler.c',
  'shader.c',
  'single.c',
  'state.c',
  'toy/export.c',
  'toy/media.c',
  'toy/passes.c',
  'toy/stand_in.c',
)

# Only LLVM's headers are needed here. The library is loaded at run time, if at all.
add_languages('cpp', required: false, native: false) # Meson finds LLVM only with it.
llvm = dependency('llvm', version: '>= 13', method: 'config-tool', required: false,
                  include_type: 'system')
if llvm.found()
  shader_sources += files('native/emit.c', 'native/llvm.c', 'native/native.c')
  shader_needs += llvm.partial_dependency(compile_args: true)
else
  shader_sources += files('native/absent.c')
endif

# Built once per instruction set.
shader_kernel_sources = files(
  'bound/kernels.c',
  'derive/kernels.c',
  'run/angle_kernels.c',
  'run/fault_kernels.c',
  'run/pixel_kernels.c',
  'run/texture_kernels.c',
  'run/value_kernels.c',
)

shader_kernels = []
foreach isa, flags : isas
  shader_kernels += static_library('shader-kernels-' + isa, shader_kernel_sources,
    c_args: flags,
    dependencies: core_private,
  ).extract_all_objects(recursive: false)
endforeach

shader_library = shared_library('gnomon-shader', shader_sources,
  objects: shader_kernels,
  link_args: cc.get_supported_link_arguments('-Wl,--exclude-libs,ALL', '-Wl,--gc-sections'),
  dependencies: shader_needs,
  kwargs: public_library,
)
shader = declare_dependency(link_with: shader_library, dependencies: core)

# For tests that look inside.
shader_private = declare_dependency(
  link_with: static_library('shader-private',
    objects: shader_library.extract_all_objects(recursive: true),
    build_by_default: false,
  ),
  dependencies: shader_needs,
)
