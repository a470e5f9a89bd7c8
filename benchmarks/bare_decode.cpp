// The yardstick for images: libjpeg-turbo decodes one region of a valid JPEG that is already in
// memory, into a buffer that is reused, and nothing else happens. The region is of the image as
// shrunk by `reduction`.
#include <array>
#include <cstddef>
#include <cstdio>
#include <vector>

// jpeglib.h needs the declarations above.
#include <jpeglib.h>

extern "C" void decode_region(const unsigned char* data, size_t size, unsigned left, unsigned top,
                              unsigned width, unsigned height, unsigned reduction) {
  static std::vector<unsigned char> pixels;
  jpeg_decompress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, data, size);
  jpeg_read_header(&jpeg, TRUE);
  jpeg.out_color_space = JCS_RGB;
  jpeg.scale_denom = reduction;
  jpeg_start_decompress(&jpeg);
  jpeg_crop_scanline(&jpeg, &left, &width);
  const size_t row_bytes = size_t{3} * width;
  if (pixels.size() < row_bytes * height) pixels.resize(row_bytes * height);
  jpeg_skip_scanlines(&jpeg, top);
  std::array<JSAMPROW, 16> rows{};
  for (unsigned y = 0; y < height;) {
    unsigned count = 0;
    for (; count < rows.size() && y + count < height; ++count) {
      rows[count] = &pixels[(y + count) * row_bytes];
    }
    y += jpeg_read_scanlines(&jpeg, rows.data(), count);
  }
  jpeg_destroy_decompress(&jpeg);
}
