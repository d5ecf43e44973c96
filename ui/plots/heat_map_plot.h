#pragma once

#include "ui/plots/heat_map_image.h"
#include "ui/plots/plot.h"

namespace wscope::ui {

/// A matrix as colours, with the norms of its rows and columns alongside. Element i spans i − ½ to i + ½.
class HeatMapPlot : public Plot {
    Q_OBJECT

public:
    enum class Place {
        Alone,     // with the norms, and the scale at its side
        First,     // of several in a row, which have their scales on top
        Following, // and shares the first one's row numbers
    };

    explicit HeatMapPlot(Place place);

    /// Shows the whole of a matrix of this size.
    void setMatrix(std::uint64_t rows, std::uint64_t columns, const QString& rowTitle, const QString& columnTitle);
    /// Draws a line after every so many rows and columns, as between heads. 0 draws none.
    void setDividers(std::uint64_t rows, std::uint64_t columns);
    void setImage(HeatMapImage image);
    const HeatMapImage& image() const { return m_image; }

    /// Keeps the other's view the same as this one's.
    void lead(HeatMapPlot* other);

    Region regionInSight() const;
    /// How many pixels of a heat map fit, each large enough that a single one can be seen.
    QSize resolution() const;
    /// The row and column of the element at a point.
    std::optional<std::pair<std::uint64_t, std::uint64_t>> elementAt(const QPoint& point) const;

    std::string csv() const override;
    QString scaleNote() const override { return m_image.colours.note(); }
    QString readOutAt(const QPoint& point) const override;
    void resetView() override;

signals:
    /// Zoomed, panned or resized.
    void viewMoved();

protected:
    void draw() override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QRectF rectOf(std::size_t pixelRow, std::size_t pixelColumn) const;
    void paintScale(QPainter& painter) const;
    void paintMatrix(QPainter& painter) const;
    void paintDividers(QPainter& painter) const;
    void paintNumbers(QPainter& painter) const;
    void paintNorms(QPainter& painter) const;

    std::uint64_t m_rows = 1;
    std::uint64_t m_columns = 1;
    std::uint64_t m_rowsInPart = 0;
    std::uint64_t m_columnsInPart = 0;
    HeatMapImage m_image;
    bool m_isImageDark = false;
    Place m_place;
};

} // namespace wscope::ui
