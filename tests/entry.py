# AppTest draws nothing for an st.App, so it is given this plain script.
import app

app.main()
