// Counts down the time left, from the server's figure rather than by this device's idea of the date.
(() => {
  const timer = document.getElementById("timer");
  const end = Date.now() + 1000 * timer.dataset.seconds;
  function show() {
    const left = Math.max(0, Math.round((end - Date.now()) / 1000));
    const [hours, minutes, seconds] = [left / 3600, (left / 60) % 60, left % 60].map(Math.floor);
    const clock = hours ? `${hours} h ${minutes} min` : `${minutes}:${String(seconds).padStart(2, "0")}`;
    timer.textContent = left ? `${clock} left` : "Time is up";
    timer.classList.toggle("low", left < 60);
  }
  show();
  setInterval(show, 1000);
})();
