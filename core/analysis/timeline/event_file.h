#pragma once

#include "core/analysis/timeline/run_logs.h"

#include <functional>

namespace wscope {

using ScalarVisitor = std::function<void(std::string_view tag, LogPoint point)>;

/// Visits the scalars of a TensorBoard event file in order. A last record that is cut short, as it is while the run
/// still writes, ends the file. Damage throws ErrorKind::Malformed, once all before it has been visited.
void readEventFile(const ByteSource& file, const Job& job, const ScalarVisitor& visit);
/// The same for the content of one record.
void readEvent(std::string_view record, const ScalarVisitor& visit);

} // namespace wscope
