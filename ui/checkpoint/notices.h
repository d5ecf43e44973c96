#pragma once

#include <QWidget>

namespace wscope::ui {

class Banner;
class Document;

/// The banners above a checkpoint: what it is, why it is not scanned, and an edit that is slow or was refused.
class Notices : public QWidget {
    Q_OBJECT

public:
    explicit Notices(Document& document);

private:
    void showOrigin();
    void showScanState();

    Document& m_document;
    Banner* m_origin;
    Banner* m_scan;
    Banner* m_refusal;
};

} // namespace wscope::ui
