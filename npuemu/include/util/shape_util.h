// Shapes that are not known yet, as the vendor's operator libraries mark them.
#pragma once

#include "exe_graph/runtime/tensor.h"

namespace Ops::Base {

bool IsUnknownRank(const gert::Shape& shape);
bool IsUnknownShape(const gert::Shape& shape);
void SetUnknownRank(gert::Shape& shape);
void SetUnknownShape(int64_t rank, gert::Shape& shape);

}  // namespace Ops::Base
