#pragma once

#include <QWidget>

namespace wscope::ui {

/// One bar split by bytes, with a legend that gives each part's name and size.
class ShareBar : public QWidget {
    Q_OBJECT

public:
    struct Share {
        QString label;
        std::uint64_t bytes = 0;
    };

    explicit ShareBar(QString title, QWidget* parent = nullptr);

    void setShares(std::vector<Share> shares);
    int heightForWidth(int width) const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::vector<QRect> legendCells(int width) const;
    void paintBar(QPainter& painter) const;

    QString m_title;
    std::vector<Share> m_shares;
};

} // namespace wscope::ui
