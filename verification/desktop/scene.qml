import QtQuick
import QtQuick.Window

Window {
    visible: true
    color: "#204060"

    Rectangle {
        x: 60; y: 40; width: 300; height: 200; radius: 30; rotation: 12; antialiasing: true
        gradient: Gradient {
            GradientStop { position: 0; color: "orange" }
            GradientStop { position: 1; color: "purple" }
        }
    }
    Rectangle {
        x: 260; y: 160; width: 240; height: 160; rotation: -20; clip: true; color: "#8000ff80"
        Rectangle { x: 120; y: -40; width: 200; height: 120; color: "white" }
    }
    Text { x: 40; y: 380; color: "white"; font.pixelSize: 48; text: "Qt Quick" }
}
