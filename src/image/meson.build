core_sources += files(
  'bmp.c',
  'convert.c',
  'deflate.c',
  'file.c',
  'image.c',
  'jpeg.c',
  'npy.c',
  'orient.c',
  'png.c',
  'samples.c',
  'tiff.c',
  'tiff_reader.c',
  'webp.c',
)
core_needs += [
  dependency('libdeflate', include_type: 'system'),
  dependency('libjpeg', include_type: 'system'),
  dependency('libtiff-4', version: '>= 4.5', include_type: 'system'),
  dependency('libwebpdemux', include_type: 'system'),
  dependency('libwebp', include_type: 'system'),
  dependency('spng', include_type: 'system'),
]
