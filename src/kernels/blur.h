#pragma once

#include "base/pixels.h"

// Every view here is planar.
namespace feedline::kernels {

// Pillow's SMOOTH filter, which leaves the outermost samples as they are.
Pixels smooth(const PixelView& in);

// Pillow's GaussianBlur, and how many samples away it looks.
Pixels box_blurs(const PixelView& in, float sigma);
int reach_of_box_blurs(float sigma);

// A sampled Gaussian over a reflected border. The sides of `kernel` are odd.
Pixels gaussian_blur(const PixelView& in, Size kernel, double sigma_x, double sigma_y);

}  // namespace feedline::kernels
