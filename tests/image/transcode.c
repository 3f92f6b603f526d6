// usage: test-transcode IN OUT [CHANNELS [u8]]
// Reads an image and writes it again, so that scripts can check each codec against another's.
#include <gnomon/image.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    gn_image_read_params params = {argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0, argc > 4};
    gn_image image, header;
    gn_error err = {.message = "the header alone gives another shape"};
    bool ok = gn_image_read(argv[1], &params, &image, &err);
    params.header_only = true;
    ok = ok && gn_image_read(argv[1], &params, &header, &err) && header.width == image.width &&
         header.height == image.height && header.channels == image.channels &&
         header.type == image.type &&
         gn_image_write(argv[2], &image, &(gn_image_write_params){.quality = 100}, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    gn_image_free(&image);
    return !ok;
}
