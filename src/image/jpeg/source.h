#pragma once

#include <memory>

#include "image/jpeg/structure.h"
#include "image/source.h"

namespace feedline::image::jpeg {

// A JPEG that passed check_structure(). Decodes only the wanted rows and columns. CMYK and YCCK
// come out as RGB.
class JpegSource final : public Source {
 public:
  JpegSource(Buffer encoded, Structure structure);

  [[nodiscard]] Bytes encoded() const { return encoded_.bytes().first(structure_.end); }
  // libjpeg-turbo 2.1 crops a reduced image wrongly where chroma is subsampled by more than two.
  [[nodiscard]] int most_reduction() const override { return structure_.most_sampling > 2 ? 1 : 8; }
  [[nodiscard]] Pixels decode(const Rect& region, int reduction) const override;

 private:
  Buffer encoded_;
  Structure structure_;
};

bool matches(Bytes head);
std::unique_ptr<Source> open(Buffer encoded);

}  // namespace feedline::image::jpeg
