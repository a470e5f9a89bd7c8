#pragma once

#include <nanobind/nanobind.h>

#include "bindings/conversions.h"
#include "bindings/gil.h"

namespace feedline::bindings {

void bind_plan(nb::module_& module);
void bind_image(nb::module_& module);
void bind_float_resample(nb::module_& module);
void bind_record(nb::module_& module);
void bind_timed(nb::module_& module);
void bind_lines(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_contents(nb::module_& module);
void bind_analysis(nb::module_& module);
void bind_sharding(nb::module_& module);
void bind_resources(nb::module_& module);
void bind_accounts(nb::module_& module);
void bind_store(nb::module_& module);
void bind_shards(nb::module_& module);
void bind_dataset(nb::module_& module);
void bind_parquet(nb::module_& module);
void bind_recipe(nb::module_& module);
void bind_video(nb::module_& module);
void bind_sampling(nb::module_& module);
void bind_order(nb::module_& module);
void bind_batch(nb::module_& module);
void bind_scheduler(nb::module_& module);
void bind_video_field(nb::module_& module);
void bind_device(nb::module_& module);
void bind_scan(nb::module_& module);
void bind_pack(nb::module_& module);

}  // namespace feedline::bindings
