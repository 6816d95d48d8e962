"""The least that a Streamlit page can do in answer to a click."""

import streamlit as st

st.session_state["clicks"] = st.session_state.get("clicks", 0) + st.button("Count")
st.text(f"{st.session_state['clicks']} clicks")
