#include "core/analysis/maps/heat_map.h"

#include "core/base/checked.h"
#include "core/base/thread_pool.h"
#include "core/tensor/passes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace wscope {
namespace {

/// Columns are taken in bands, which bounds the memory for their norms whatever the tensor's width.
constexpr std::uint64_t bandColumns = 1 << 18;
constexpr std::uint64_t tileElements = 1 << 21;

struct Block {
    double sum = 0;
    double squares = 0;
    double extreme = 0;
    bool hasNaN = false;
    double infinity = 0;

    void takeExtreme(double value) { extreme = std::abs(value) > std::abs(extreme) ? value : extreme; }

    Block& operator+=(const Block& other)
    {
        sum += other.sum;
        squares += other.squares;
        takeExtreme(other.extreme);
        hasNaN = hasNaN || other.hasNaN;
        infinity = other.infinity != 0 ? other.infinity : infinity;
        return *this;
    }

    double reduced(Reduction reduction, double elements) const
    {
        if (hasNaN || infinity != 0) {
            return hasNaN ? std::numeric_limits<double>::quiet_NaN() : infinity;
        }
        if (reduction == Reduction::LargestMagnitude) {
            return extreme;
        }
        return reduction == Reduction::Mean ? sum / elements : std::sqrt(squares / elements);
    }
};

Block blockOf(std::span<const double> values, double* columnSquares)
{
    Block block;
    for (const double value : values) {
        if (std::isfinite(value)) {
            block.sum += value;
            block.squares += value * value;
            block.takeExtreme(value);
            *columnSquares += value * value;
        } else if (std::isnan(value)) {
            block.hasNaN = true;
        } else {
            block.infinity = value;
        }
        ++columnSquares;
    }
    return block;
}

/// What a run of rows adds to a heat map.
struct Tile {
    struct Line {
        std::size_t pixelRow = 0;
        std::vector<Block> blocks;
        double largestRowSquares = 0;
    };

    std::vector<Line> lines;
    std::vector<double> columnSquares;
};

class Reducer {
public:
    Reducer(HeatMap& map, const Job& job) : m_map(map), m_job(job), m_blocks(map.rows * map.columns)
    {
        if (map.region.columns.count > bandColumns) {
            m_rowSquares.resize(map.region.rows.count);
        }
    }

    /// `band` is the region's columns from `firstColumn` on, as a matrix.
    void addBand(const TensorSource& band, std::uint64_t firstColumn)
    {
        const std::uint64_t rows = band.shape()[0];
        const std::uint64_t width = band.shape()[1];
        const ReadHint hint = band.readHint();
        const std::uint64_t tileRows =
            hint.sequential ? rows : divideRoundingUp(std::max(tileElements, hint.chunkElements), width);
        m_columnSquares.assign(width, 0);
        // Tiles are joined in the order of their rows, so that sums and ties do not depend on which thread is first.
        std::mutex mutex;
        std::map<std::size_t, Tile> waiting;
        std::size_t next = 0;
        parallelFor(divideRoundingUp(rows, tileRows), m_job, [&](std::size_t i) {
            Tile tile = measureTile(band, {i * tileRows, std::min(tileRows, rows - i * tileRows)}, firstColumn);
            const std::scoped_lock lock(mutex);
            waiting.emplace(i, std::move(tile));
            for (; waiting.contains(next); ++next) {
                join(waiting.extract(next).mapped());
            }
        });
        for (std::uint64_t column = 0; column < width; ++column) {
            double& norm = m_map.columnNorms[(firstColumn + column) / m_map.blockColumns];
            norm = std::max(norm, std::sqrt(m_columnSquares[column]));
        }
    }

    void finish(Reduction reduction)
    {
        const auto extent = [](std::size_t pixel, std::uint64_t block, std::uint64_t length) {
            return static_cast<double>(std::min(block, length - pixel * block));
        };
        for (std::size_t i = 0; i < m_blocks.size(); ++i) {
            const double elements = extent(i / m_map.columns, m_map.blockRows, m_map.region.rows.count) *
                                    extent(i % m_map.columns, m_map.blockColumns, m_map.region.columns.count);
            m_map.pixels.push_back(m_blocks[i].reduced(reduction, elements));
        }
    }

private:
    Tile measureTile(const TensorSource& band, ElementRange rows, std::uint64_t firstColumn)
    {
        const std::uint64_t width = band.shape()[1];
        Tile tile{.columnSquares = std::vector<double>(width)};
        std::vector<Block> line(m_map.columns);
        double rowSquares = 0;
        double largestRowSquares = 0;
        const auto endRow = [&](std::uint64_t row) {
            const double squares = m_rowSquares.empty() ? rowSquares : m_rowSquares[row] += rowSquares;
            largestRowSquares = std::max(largestRowSquares, squares);
            rowSquares = 0;
            if ((row + 1) % m_map.blockRows == 0 || row + 1 == rows.end()) {
                tile.lines.push_back({row / m_map.blockRows, std::exchange(line, std::vector<Block>(m_map.columns)),
                                      std::exchange(largestRowSquares, 0)});
            }
        };
        std::uint64_t row = rows.first;
        std::uint64_t column = 0;
        const auto visit = [&](std::uint64_t, std::span<const double> values) {
            while (!values.empty()) {
                const std::uint64_t pixel = (firstColumn + column) / m_map.blockColumns;
                const std::uint64_t blockEnd = std::min(width, (pixel + 1) * m_map.blockColumns - firstColumn);
                const std::size_t length = std::min<std::uint64_t>(values.size(), blockEnd - column);
                const Block block = blockOf(values.first(length), &tile.columnSquares[column]);
                line[pixel] += block;
                rowSquares += block.squares;
                values = values.subspan(length);
                if (column += length; column == width) {
                    column = 0;
                    endRow(row++);
                }
            }
        };
        forEachChunkAsDoubles(band, {rows.first * width, rows.count * width}, m_job, visit);
        return tile;
    }

    void join(const Tile& tile)
    {
        std::ranges::transform(tile.columnSquares, m_columnSquares, m_columnSquares.begin(), std::plus());
        for (const Tile::Line& line : tile.lines) {
            double& norm = m_map.rowNorms[line.pixelRow];
            norm = std::max(norm, std::sqrt(line.largestRowSquares));
            for (std::size_t pixel = 0; pixel < line.blocks.size(); ++pixel) {
                m_blocks[line.pixelRow * m_map.columns + pixel] += line.blocks[pixel];
            }
        }
    }

    HeatMap& m_map;
    const Job& m_job;

    std::vector<Block> m_blocks;
    std::vector<double> m_columnSquares;
    std::vector<double> m_rowSquares; // only where rows cross bands
};

HeatMap transposed(const HeatMap& map)
{
    HeatMap result{.region = {map.region.columns, map.region.rows},
                   .blockRows = map.blockColumns,
                   .blockColumns = map.blockRows,
                   .rows = map.columns,
                   .columns = map.rows,
                   .pixels = map.pixels,
                   .rowNorms = map.columnNorms,
                   .columnNorms = map.rowNorms};
    for (std::size_t i = 0; i < map.pixels.size(); ++i) {
        result.pixels[i % map.columns * map.rows + i / map.columns] = map.pixels[i];
    }
    return result;
}

} // namespace

HeatMap heatMapOf(const SourcePtr& values, const HeatMapRequest& request, const Job& job)
{
    const Plane& plane = request.plane;
    if (plane.rowAxis && plane.columnAxis && *plane.rowAxis > *plane.columnAxis) {
        // Reading in stored order, and turning the picture, is much faster.
        return transposed(heatMapOf(values,
                                    {{plane.columnAxis, plane.rowAxis, plane.position},
                                     {request.region.columns, request.region.rows},
                                     request.mostColumns,
                                     request.mostRows,
                                     request.reduction},
                                    job));
    }
    HeatMap map{.region = request.region.within(plane, values->shape())};
    const auto [rows, columns] = map.region;
    if (rows.count == 0 || columns.count == 0) {
        return map;
    }
    map.blockRows = divideRoundingUp(rows.count, std::max<std::size_t>(request.mostRows, 1));
    map.blockColumns = divideRoundingUp(columns.count, std::max<std::size_t>(request.mostColumns, 1));
    map.rows = divideRoundingUp(rows.count, map.blockRows);
    map.columns = divideRoundingUp(columns.count, map.blockColumns);
    map.rowNorms.resize(map.rows);
    map.columnNorms.resize(map.columns);

    job.beginStage("Reading", byteCount(values->dtype(), rows.count * columns.count));
    Reducer reducer(map, job);
    for (std::uint64_t first = 0; first < columns.count; first += bandColumns) {
        const Region band{rows, {columns.first + first, std::min(bandColumns, columns.count - first)}};
        reducer.addBand(*regionSource(values, plane, band), first);
    }
    reducer.finish(request.reduction);
    return map;
}

} // namespace wscope
