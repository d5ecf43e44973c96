#pragma once

#include "ui/checkpoint/tensor/series.h"
#include "ui/checkpoint/tensor/value_grid.h"
#include "ui/widgets/lazy_view.h"

class QComboBox;
class QLabel;

namespace wscope::ui {

class PlanePicker;

/// The elements of one tensor, or of two of one shape side by side, read as they come into sight.
class ValuesView : public LazyView {
    Q_OBJECT

public:
    /// One title for each grid. A single grid needs none, and can be typed into.
    explicit ValuesView(const QStringList& titles = {QString()});

    /// One for each grid, or none. With two grids, `difference` is searched for the largest difference.
    void setSeries(std::vector<Series> series, std::optional<Values> difference = {});
    void goTo(std::uint64_t element);
    /// Goes to the next such element, or says that there is none.
    void find(Sought sought);
    void findLargestDifference();

signals:
    void fillRequested(const wscope::Shape& start, const wscope::Shape& sizes, const QString& number);

protected:
    void refresh() override;
    void clearContent() override;
    void showEvent(QShowEvent* event) override;

private:
    void addControls(bool comparing);
    ValueGrid* addGrid();
    void resizeGrids();
    void goToTypedIndex();
    void search(const Values& values, Sought sought);
    void describeCurrent();
    void copySelection(std::size_t grid);
    void requestFill(const QString& number);
    Shape currentIndex() const;

    std::vector<Series> m_series;
    std::optional<Values> m_difference;
    std::vector<ValueGrid*> m_grids;
    PlanePicker* m_picker;
    QLineEdit* m_index;
    QComboBox* m_notation;
    QLabel* m_current;
    Loader* m_errand; // a search or a copy, which scrolling must not cancel
};

} // namespace wscope::ui
