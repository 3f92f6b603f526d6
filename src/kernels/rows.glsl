// For shaders whose result is a plane of bytes: each lane makes four pixels, which are one word.
// The parameters have a width and a height, and the includer defines gn_pixel().

uint gn_pixel(uint x, uint y);

void gn_main()
{
    const uint width = gn_params.width, words = (width + 3) / 4;
    for (uint i = gn_group * GN_GROUP_SIZE + gn_lane; i < words * gn_params.height;
         i += gn_groups * GN_GROUP_SIZE) {
        uint word = 0;
        for (uint k = 0; k < 4; k++)
            word |= gn_pixel(min(i % words * 4 + k, width - 1), i / words) << 8 * k;
        GN_WORD(result, i) = word;
    }
}
